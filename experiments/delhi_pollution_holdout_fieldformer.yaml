# Brief and strongly jittered: otherwise it memorises the levels of the few training stations.
data: data/delhi_pollution_holdout.yaml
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
