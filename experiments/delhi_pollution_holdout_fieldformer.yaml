# Chosen on validation by benchmarks/tune.py.
data: data/delhi_pollution_holdout.yaml
model:
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 16
    radius: 1
    width: 32
    local_scaling: standardise
    budget:
      steps: 2700
