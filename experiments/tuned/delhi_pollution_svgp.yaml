# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_svgp.
class_path: ffbench.models.SVGP
init_args:
  inducing: 64
  cycles: 25
  budget:
    steps: 100000
    batch_size: 185
    learning_rate: 0.0838
    rounds: 1
    validation_targets: 8000
