# Table 1 of sketch-gated trace clustering, small enough for a CPU.
# It shows that the arms run; its few problems say nothing about which is better.
name: small-pruning-table1
datasets: [../../examples/problems.jsonl]
limit: 2
models: [ibm-granite/granite-4.0-350m]
settings:
  traces: 8
  max_tokens: 128
  pause_tokens: 25
  judge: HuggingFaceTB/SmolLM2-135M-Instruct
arms:
  - {method: self-consistency}
  - {name: deepprune, method: prune, traces_from: self-consistency, settings: {gate: none}}
  - {name: sketch-gated, method: prune, traces_from: self-consistency, settings: {gate: sketch}}
