# Collaborative Beam Search, Table 3: arithmetic reasoning.
datasets: [gsm8k, math500]
models:
  - 01-ai/Yi-1.5-9B
  - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
  - microsoft/rho-math-7b-v0.1
  - deepseek-ai/deepseek-math-7b-base
arms:
  - {method: greedy, seeds: 0}
  - {method: self-consistency, settings: {traces: 32}}
  - {method: best-of-n, traces_from: self-consistency}
  - {method: beam}
  - {method: panel, models: best}
  - {method: llm-blender, seeds: 0, datasets: gsm8k}
  - {method: moa, settings: {aggregator: best}}
  - {method: sweetspan, seeds: 0}
  - {method: le-mcts, settings: {reward_model: &prm peiyi9979/math-shepherd-mistral-7b-prm}}
  - {method: cbs-prm, settings: {reward_model: *prm}}
  - {method: cbs}
