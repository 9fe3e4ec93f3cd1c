# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 4
    radius: 8
    width: 32
    budget:
      steps: 5050
