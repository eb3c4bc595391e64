# Sketch-gated trace clustering, Figure 2: the sweep of bands.
# Afterwards: cobeam plot pruning-bands --kind bands -o bands.pdf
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
  - name: sketch-gated
    method: prune
    traces_from: self-consistency
    settings: {gate: sketch, bands: [2, 4, 8, 16]}
