# Votes, pruning and CBS on problems that nothing was tuned on. It takes many hours on a CPU, so run
# it an arm at a time: see docs/results.md.
dtype: float32
models: [HuggingFaceTB/SmolLM2-360M-Instruct, ibm-granite/granite-4.0-350m]
datasets:
  - {name: gsm8k, limit: 200}
  - {name: date, limit: 100}
  - name: gsm8k
    label: gsm8k-closer
    limit: 100
    models: [HuggingFaceTB/SmolLM2-1.7B-Instruct, ibm-granite/granite-4.0-350m]
arms:
  - {method: greedy}
  - {method: self-consistency, models: best}
  - {name: vote-of-6, method: self-consistency, traces_from: self-consistency, settings: {traces: 6}}
  - {method: adaptive-consistency, traces_from: self-consistency}
  - {method: prune, models: best}
  - {method: cbs}
