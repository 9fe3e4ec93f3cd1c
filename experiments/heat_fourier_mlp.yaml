# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.FourierMLP
  init_args:
    shortest_period: 2500
    periods: 8
    width: 128
    budget:
      steps: 4680
      rounds: 1
