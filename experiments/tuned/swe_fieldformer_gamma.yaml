# The best of 12 trials of 6 seconds on the validation of swe_full_field_fieldformer_gamma.
class_path: ffbench.models.FieldFormerGamma
init_args:
  sensors: 2
  radius: 7
  local_scaling: centre
  budget:
    steps: 100000
    batch_size: 119
    learning_rate: 0.00115
    rounds: 1
    validation_targets: 8000
