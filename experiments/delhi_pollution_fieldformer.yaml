# The best of five settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 8
    radius: 3
    local_scaling: standardise
    hide_sensors: 0.02
    budget:
      steps: 5100
