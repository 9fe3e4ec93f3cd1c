# The targets are outages of single stations.
data: data/delhi_pollution_outage.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    gaps: {points: 0.03, outages: 0.3, group_outages: 0.0, blackouts: 0.0}
    hide_sensors: 0.0
    budget: {steps: 2000, rounds: 2}
