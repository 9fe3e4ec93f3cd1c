# The targets are scattered readings, so training cuts no long gaps.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    dropout: 0.0
    start: {rounds: 6, copied: 0.0, points: 0.1}
    blended: 0.3
    hide_sensors: 0.0
    budget: {steps: 1000, rounds: 1}
