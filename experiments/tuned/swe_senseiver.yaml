# The best of 12 trials of 6 seconds on the validation of swe_full_field_senseiver.
class_path: ffbench.models.Senseiver
init_args:
  latents: 4
  width: 32
  blocks: 1
  highest_frequency: 26.8
  budget:
    steps: 100000
    batch_size: 169
    learning_rate: 0.00539
    rounds: 1
    validation_targets: 8000
