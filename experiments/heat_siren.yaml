# Chosen on validation by benchmarks/tune.py.
data: data/heat.yaml
model:
  class_path: ffbench.models.Siren
  init_args:
    shortest_period: 2500
    width: 128
    budget:
      steps: 3920
      rounds: 1
