# Brief and strongly jittered: otherwise it memorises the levels of the few training stations.
data:
  class_path: ffbench.regimes.Holdout
  init_args: {source: ffbench.sources.DelhiPollution, validation_share: 0}  # the paper's split
model:
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 28
    radius: 0
    width: 32
    layers: 1
    local_scaling: standardise
    jitter: 1.0
    budget: {steps: 300, rounds: 1}
