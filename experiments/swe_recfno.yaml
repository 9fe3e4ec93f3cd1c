# Chosen on validation by benchmarks/tune.py.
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
