# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.ImputeFormer
  init_args:
    width: 32
    embedding: 16
    layers: 2
    heads: 2
    hide_rates:
    - 0.2
    budget:
      steps: 7340
