# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.RecFNO
  init_args:
    grid: 16
    width: 16
    modes: 6
    budget:
      learning_rate: 0.01
      steps: 14580
