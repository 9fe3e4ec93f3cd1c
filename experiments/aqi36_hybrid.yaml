# The targets are gaps like the record's own, and the score is an absolute error.
data: data/aqi36.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 12
    margin: 48
    width: 64
    heads: 2
    mixes: 4
    convolve: true
    favour_median: 0.9
    even_out: 0.5
    gains: 0.3
    start: {rounds: 80, copied: 0.16, points: 0.05}
    blended: 0.3
    hide_sensors: 0.0
    budget: {steps: 6000, batch_size: 10, learning_rate: 3.0e-3, weight_decay: 0.1, rounds: 1}
