# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.FourierMLP
  init_args:
    shortest_period: 100
    periods: 256
    layers: 3
    budget:
      steps: 3550
      rounds: 1
