# Table 4 of Collaborative Beam Search, small enough for a CPU.
# It shows that the arms run; its few problems say nothing about which is better.
name: small-cbs-table4
datasets: [../../examples/problems.jsonl]
limit: 2
models: [HuggingFaceTB/SmolLM2-135M-Instruct, ibm-granite/granite-4.0-350m]
settings:
  beam_width: 2
  candidates_per_round: 4
  max_steps: 6
  max_step_tokens: 48
  max_tokens: 128
arms:
  - {method: greedy, seeds: 0}
  - {name: best-alone, method: beam, models: best}  # SS
  - {name: best-with-consensus, method: cbs, settings: {generators: best}}  # SC
  - {name: fixed-quotas, method: cbs, settings: {fixed_quotas: true}}  # MC
  - {method: cbs}
