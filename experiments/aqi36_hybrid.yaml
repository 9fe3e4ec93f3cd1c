# Gaps here often hit many stations at once.
data: data/aqi36.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    gaps: {group_outages: 0.3, longest_blackout: 48}
    budget: {steps: 6000, rounds: 2}
