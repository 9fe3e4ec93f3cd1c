# The best of 12 trials of 6 seconds on the validation of swe_full_field_fieldformer.
class_path: ffbench.models.FieldFormer
init_args:
  sensors: 3
  radius: 13
  width: 32
  budget:
    steps: 100000
    batch_size: 44
    learning_rate: 0.0101
    rounds: 1
    validation_targets: 8000
