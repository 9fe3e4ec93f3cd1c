# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.FourierMLP
  init_args:
    shortest_period: 48
    periods: 128
    layers: 3
    budget:
      steps: 24970
