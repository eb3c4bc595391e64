# Collaborative Beam Search, Table 4: the ablations.
models:
  - 01-ai/Yi-1.5-9B
  - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
  - google/gemma-2-9b
  - meta-llama/Llama-3.1-8B
datasets:
  - prontoqa
  - proofwriter
  - strategyqa
  - date
  - name: gsm8k
    models: &arithmetic
      - 01-ai/Yi-1.5-9B
      - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
      - microsoft/rho-math-7b-v0.1
      - deepseek-ai/deepseek-math-7b-base
  - {name: math500, models: *arithmetic}
arms:
  - {method: greedy, seeds: 0}
  - {name: best-alone, method: beam, models: best}  # SS
  - {name: best-with-consensus, method: cbs, settings: {generators: best}}  # SC
  - {name: fixed-quotas, method: cbs, settings: {fixed_quotas: true}}  # MC
  - {method: cbs}
