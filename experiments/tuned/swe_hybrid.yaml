# The best of 12 trials of 6 seconds on the validation of swe_full_field_hybrid.
class_path: ffbench.models.Hybrid
init_args:
  window: 12
  margin: 48
  width: 64
  heads: 2
  gaps:
    copied: 0.3
  budget:
    steps: 100000
    batch_size: 3
    learning_rate: 0.0032
    rounds: 1
    validation_targets: 8000
  mixes: 4
  convolve: true
