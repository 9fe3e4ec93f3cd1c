# A small hybrid that trains in under a minute, from its own first guess.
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
    gaps: {outages: 0.0, group_outages: 0.0, blackouts: 0.0}
    hide_sensors: 0.0
    budget: {steps: 400, batch_size: 10, rounds: 1}
