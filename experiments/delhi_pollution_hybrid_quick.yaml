# delhi_pollution_hybrid.yaml, cut to under a minute.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 12
    margin: 24
    width: 48
    heads: 2
    layers: 2
    dropout: 0.0
    start: {rounds: 2, copied: 0.0, points: 0.1}
    hide_sensors: 0.0
    budget: {steps: 400, batch_size: 10, rounds: 1}
