# Sketch-gated trace clustering, Table 2, with our fixed-budget control.
# Also try: cobeam results pruning-table2 --measure judge_prompts, fallback_rate or purity
datasets: [aime2024, aime2025, gpqa]
models: [deepseek-ai/DeepSeek-R1-0528-Qwen3-8B]
settings:
  traces: 15
  judge: THU-KEG/DeepPrune-Judge-4B  # Its prompt and labels are settings; see docs/pruning.md.
  suffix: finished  # As in the paper. It saves judge prompts, and no generation.
  pause_tokens: 500
  finish_traces: 48
  fallback_traces: 64
arms:
  - {method: self-consistency}
  - {name: deepprune, method: prune, traces_from: self-consistency, settings: {gate: none}}
  - {name: sketch-gated, method: prune, traces_from: self-consistency, settings: {gate: sketch}}
  - name: random-gated
    method: prune
    traces_from: self-consistency
    settings: {gate: random}
    seeds: [0, 1, 2]
  - {name: fixed-budget, method: prune, traces_from: self-consistency, settings: {gate: fixed}}
