# Chosen on validation by benchmarks/tune.py.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.FourierMLP
  init_args:
    shortest_period: 48
    periods: 128
    layers: 3
    budget:
      steps: 24970
