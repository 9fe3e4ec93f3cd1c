# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_fieldformer.
class_path: ffbench.models.FieldFormer
init_args:
  radius: 5
  width: 32
  layers: 1
  local_scaling: centre
  hide_sensors: 0.02
  budget:
    steps: 100000
    batch_size: 88
    learning_rate: 0.00609
    rounds: 1
    validation_targets: 8000
