# aqi36_hybrid.yaml, wider, deeper and longer.
data: data/aqi36.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    width: 64
    heads: 4
    layers: 4
    dropout: 0.15
    gaps: {group_outages: 0.3, longest_blackout: 48}
    budget: {steps: 16000, learning_rate: 3.0e-3, weight_decay: 0.1, rounds: 3}
