# The best of 12 trials of 6 seconds on the validation of swe_full_field_fieldformer_mlp.
class_path: ffbench.models.FieldFormerMLP
init_args:
  width: 32
  budget:
    steps: 100000
    rounds: 1
    validation_targets: 8000
