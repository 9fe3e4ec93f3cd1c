# The best of 12 trials of 6 seconds on the validation of swe_full_field_fieldformer_pinn.
class_path: ffbench.models.FieldFormer
init_args:
  sensors: 2
  radius: 5
  width: 32
  layers: 1
  budget:
    steps: 100000
    batch_size: 234
    learning_rate: 0.012
    rounds: 1
    validation_targets: 8000
  physics:
    weight: 0.2
    points: 8
    huber_steps: 20.0
    boundary_points: 8
    periodic_weight: 0.2
    sponge_weight: 0.03
    radiation_weight: 0.01
    fastest_wave: 2.0
    source_grid: 16
    difference_weight: 0.3
    unread_weight: 0.002
    reach: 0.4
  linear_head: true
