# The best of 12 trials of 6 seconds on the validation of swe_full_field_fourier_mlp_pinn.
class_path: ffbench.models.FourierMLP
init_args:
  layers: 2
  harmonics: 2
  periods: 141
  shortest_period: 49.4
  budget:
    steps: 100000
    batch_size: 2444
    learning_rate: 0.0108
    rounds: 1
    validation_targets: 8000
  physics:
    weight: 0.2
    points: 256
    huber_steps: 20.0
    boundary_points: 64
    periodic_weight: 0.2
    sponge_weight: 0.03
    radiation_weight: 0.01
    fastest_wave: 2.0
    source_grid: 16
    difference_weight: 0.3
    unread_weight: 0.002
    reach: 0.4
