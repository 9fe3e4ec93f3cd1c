# The targets are outages of single stations.
data: data/delhi_pollution_outage.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 12
    margin: 120
    width: 64
    heads: 2
    mixes: 4
    convolve: true
    start: {rounds: 7, copied: 0.14, points: 0.01}
    blended: 0.3
    hide_sensors: 0.0
    budget: {steps: 1200, batch_size: 8, learning_rate: 3.0e-3, rounds: 1}
