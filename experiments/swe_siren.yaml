# Chosen on validation by benchmarks/tune.py.
data: data/swe.yaml
model:
  class_path: ffbench.models.Siren
  init_args:
    shortest_period: 60
    budget:
      steps: 15650
