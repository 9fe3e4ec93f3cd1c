# The best of 12 trials of 6 seconds on the validation of swe_full_field_svgp.
class_path: ffbench.models.SVGP
init_args:
  inducing: 384
  cycles: 21
  budget:
    steps: 100000
    batch_size: 987
    learning_rate: 0.0942
    rounds: 1
    validation_targets: 8000
