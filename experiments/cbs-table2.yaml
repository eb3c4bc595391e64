# Collaborative Beam Search, Table 2: logical and commonsense reasoning.
datasets: [prontoqa, proofwriter, strategyqa, date]
models:
  - 01-ai/Yi-1.5-9B
  - Qwen/Qwen2.5-7B  # In place of InternLM-2.5-7B; see docs/experiments.md.
  - google/gemma-2-9b
  - meta-llama/Llama-3.1-8B
arms:
  - {method: greedy, seeds: 0}
  - {method: self-consistency, settings: {traces: 32}}
  - {method: best-of-n, traces_from: self-consistency}
  - {method: beam}
  - {method: panel, models: best}
  - {method: llm-blender, seeds: 0}
  - {method: moa, settings: {aggregator: best}}
  - {method: sweetspan, seeds: 0}
  - {method: cbs}
