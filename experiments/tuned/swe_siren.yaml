# The best of 12 trials of 6 seconds on the validation of swe_full_field_siren.
class_path: ffbench.models.Siren
init_args:
  layers: 4
  space_cycles: 1.9
  shortest_period: 128.0
  time_stretch: 48.8
  budget:
    steps: 100000
    batch_size: 1414
    learning_rate: 7.12e-05
    rounds: 1
    validation_targets: 8000
