# `auto` against the simpler methods, on problems that it was not tuned on. It takes many hours on a
# CPU, so run it an arm at a time: see docs/results.md.
name: auto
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
  # The plain vote that cost as much as `auto` on the tuning problems.
  - {name: vote-of-6, method: self-consistency, traces_from: self-consistency, settings: {traces: 6}}
  - {method: adaptive-consistency, traces_from: self-consistency}
  - {method: prune, models: best}
  - {method: cbs}
  - {name: uncalibrated, method: auto}
  # What `cobeam calibrate` keeps, on the tuning problems.
  - name: calibrated
    method: auto
    datasets: [gsm8k, date]
    models: [ibm-granite/granite-4.0-350m]
  # Here it keeps SmolLM2-1.7B, whose first traces are those of the vote.
  - {name: calibrated, method: auto, datasets: [gsm8k-closer], traces_from: self-consistency}
