# The best of 12 trials of 6 seconds on the validation of swe_full_field_imputeformer.
class_path: ffbench.models.ImputeFormer
init_args:
  window: 15
  width: 64
  embedding: 16
  layers: 1
  heads: 2
  hide_rates:
  - 0.2
  - 0.5
  - 0.8
  budget:
    steps: 100000
    learning_rate: 0.00518
    rounds: 1
    validation_targets: 8000
