# Collaborative Beam Search, Figure 3: who writes the steps, with earned and with fixed quotas.
# Afterwards: cobeam plot cbs-figure3 --kind capable -o figure3.pdf
datasets: [gsm8k]
models:
  - 01-ai/Yi-1.5-9B
  - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
  - microsoft/rho-math-7b-v0.1
  - deepseek-ai/deepseek-math-7b-base
arms:
  - {method: greedy}
  - {method: cbs}
  - {name: control, method: cbs, settings: {fixed_quotas: true}}
