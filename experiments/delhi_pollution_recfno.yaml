# Chosen on validation by benchmarks/tune.py.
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
