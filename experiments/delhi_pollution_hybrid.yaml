# The targets are scattered readings, so training cuts no long gaps.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 12
    margin: 24
    width: 64
    heads: 2
    mixes: 2
    convolve: true
    dropout: 0.0
    start: {rounds: 8, copied: 0.0, points: 0.1}
    blended: 0.3
    hide_sensors: 0.0
    budget: {steps: 1800, batch_size: 8, rounds: 1}
