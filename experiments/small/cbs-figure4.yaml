# Figure 4 of Collaborative Beam Search, small enough for a CPU.
# It shows that the arms run; its few problems say nothing about which is better.
name: small-cbs-figure4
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
# Afterwards: cobeam results small-cbs-figure4 --measure seconds
arms:
  - {method: greedy}
  - {method: self-consistency, models: best, settings: {traces: 4}}
  - {method: beam, models: best}
  - {method: panel, models: best, settings: {candidates_per_round: [2, 4]}}
  - {method: moa, settings: {aggregator: best}}
  - {method: sweetspan}
  - {method: cbs}
