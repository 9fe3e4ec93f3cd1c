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
    gaps: {points: 0.03, outages: 0.3, group_outages: 0.0, blackouts: 0.0, copied: 0.5}
    hide_sensors: 0.0
    budget: {steps: 1500, batch_size: 8, learning_rate: 3.0e-3, rounds: 1}
