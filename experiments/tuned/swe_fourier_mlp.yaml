# The best of 12 trials of 6 seconds on the validation of swe_full_field_fourier_mlp.
class_path: ffbench.models.FourierMLP
init_args:
  layers: 2
  harmonics: 4
  periods: 173
  shortest_period: 26.7
  budget:
    steps: 100000
    batch_size: 732
    learning_rate: 0.00863
    rounds: 1
    validation_targets: 8000
