# The best of 12 trials of 6 seconds on the validation of delhi_pollution_sensor_space_imputeformer.
class_path: ffbench.models.ImputeFormer
init_args:
  window: 5
  width: 32
  layers: 1
  hide_rates:
  - 0.1
  budget:
    steps: 100000
    batch_size: 20
    learning_rate: 0.00369
    rounds: 1
    validation_targets: 8000
