# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_senseiver.
class_path: ffbench.models.Senseiver
init_args:
  latents: 4
  width: 32
  blocks: 1
  highest_frequency: 28.0
  hide_rate: 0.3
  budget:
    steps: 100000
    batch_size: 165
    learning_rate: 0.0232
    rounds: 1
    validation_targets: 8000
