# The best of five settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.Siren
  init_args:
    shortest_period: 100
    time_stretch: 30
    budget:
      learning_rate: 3.0e-05
      steps: 2610
      rounds: 1
