# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_siren.
class_path: ffbench.models.Siren
init_args:
  width: 64
  layers: 3
  space_cycles: 0.892
  shortest_period: 31.8
  time_stretch: 0.445
  budget:
    steps: 100000
    batch_size: 386
    learning_rate: 0.000102
    rounds: 1
    validation_targets: 8000
