# The best of 12 trials of 6 seconds on the validation of swe_full_field_recfno.
class_path: ffbench.models.RecFNO
init_args:
  grid: 16
  modes: 4
  layers: 2
  hide_rate: 0.3
  budget:
    steps: 100000
    batch_size: 87
    learning_rate: 0.0339
    rounds: 1
    validation_targets: 8000
