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
    favour_median: 0.9
    gaps: {points: 0.2, group_outages: 0.3, blackouts: 0.3, longest_blackout: 12, copied: 0.9}
    hide_sensors: 0.0
    budget: {steps: 6000, batch_size: 10, learning_rate: 3.0e-3, rounds: 1}
