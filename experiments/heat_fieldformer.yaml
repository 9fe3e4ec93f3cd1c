# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 1
    radius: 112
    width: 16
    layers: 1
    heads: 1
    local_scaling: centre
    budget:
      steps: 1930
