# aqi36_hybrid.yaml, wider, deeper and longer.
data: data/aqi36.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 12
    margin: 48
    width: 96
    heads: 3
    layers: 4
    dropout: 0.15
    mixes: 4
    convolve: true
    favour_median: 0.9
    even_out: 0.5
    gains: 0.3
    hide_sensors: 0.0
    start: {rounds: 100, copied: 0.16, points: 0.05}
    blended: 0.2
    budget: {steps: 16000, batch_size: 12, learning_rate: 2.5e-3, weight_decay: 0.1, rounds: 2}
