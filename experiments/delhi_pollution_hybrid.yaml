# The targets are scattered readings, so training cuts few long gaps.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    dropout: 0.0
    gaps: {outages: 0.03, group_outages: 0.0, blackouts: 0.0}
    hide_sensors: 0.0
    budget: {steps: 2400, rounds: 2}
