# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Siren
  init_args:
    shortest_period: 24
    budget:
      steps: 16610
