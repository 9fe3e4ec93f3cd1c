# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.RecFNO
  init_args:
    grid: 16
    width: 24
    modes: 4
    layers: 3
    hide_rate: 0.2
    budget:
      learning_rate: 0.01
      steps: 13350
