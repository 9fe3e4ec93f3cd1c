# Chosen on validation by benchmarks/tune.py.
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
