# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_recfno.
class_path: ffbench.models.RecFNO
init_args:
  grid: 16
  width: 16
  layers: 3
  hide_rate: 0.2
  budget:
    steps: 100000
    batch_size: 12
    learning_rate: 0.00347
    rounds: 1
    validation_targets: 8000
