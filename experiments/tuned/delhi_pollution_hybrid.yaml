# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_hybrid.
class_path: ffbench.models.Hybrid
init_args:
  margin: 48
  width: 64
  layers: 2
  heads: 2
  gaps:
    copied: 0.3
  budget:
    steps: 100000
    batch_size: 3
    learning_rate: 0.0117
    rounds: 1
    validation_targets: 8000
  mixes: 4
  convolve: true
