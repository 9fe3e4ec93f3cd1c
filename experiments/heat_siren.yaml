# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.Siren
  init_args:
    shortest_period: 2500
    width: 128
    budget:
      steps: 3920
      rounds: 1
