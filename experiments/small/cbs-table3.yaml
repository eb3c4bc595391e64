# Table 3 of Collaborative Beam Search, small enough for a CPU.
# It shows that the arms run; its few problems say nothing about which is better.
name: small-cbs-table3
datasets: [../../examples/problems.jsonl]
limit: 2
models: [HuggingFaceTB/SmolLM2-135M-Instruct, ibm-granite/granite-4.0-350m]
settings:
  beam_width: 2
  candidates_per_round: 4
  max_steps: 6
  max_step_tokens: 48
  max_tokens: 128
# Left out: the arms that need a reward model or ranker, as none is small.
arms:
  - {method: greedy, seeds: 0}
  - {method: self-consistency, settings: {traces: 4}}
  - {method: best-of-n, traces_from: self-consistency}
  - {method: beam}
  - {method: panel, models: best, settings: {candidates_per_round: 2}}
  - {method: moa, settings: {aggregator: best}}
  - {method: sweetspan, seeds: 0}
  - {method: cbs}
