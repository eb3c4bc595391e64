# Collaborative Beam Search, Figure 4: time per problem.
# Afterwards: cobeam plot cbs-figure4 --kind time -o figure4.pdf
datasets: [gsm8k]
models:
  - 01-ai/Yi-1.5-9B
  - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
  - microsoft/rho-math-7b-v0.1
  - deepseek-ai/deepseek-math-7b-base
arms:
  - {method: greedy}
  - {method: self-consistency, models: best, settings: {traces: 32}}
  - {method: beam, models: best}
  - {method: panel, models: best, settings: {candidates_per_round: [5, 16]}}
  - {method: llm-blender}
  - {method: moa, settings: {aggregator: best}}
  - {method: sweetspan}
  - {method: le-mcts, settings: {reward_model: peiyi9979/math-shepherd-mistral-7b-prm}}
  - {method: cbs}
