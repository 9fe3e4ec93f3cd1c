# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_fieldformer_gamma.
class_path: ffbench.models.FieldFormerGamma
init_args:
  radius: 6
  width: 32
  layers: 1
  hide_sensors: 0.02
  budget:
    steps: 100000
    batch_size: 114
    learning_rate: 0.0133
    rounds: 1
    validation_targets: 8000
