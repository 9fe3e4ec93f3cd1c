# The published size and budget: the 128 nearest visible readings within 3 steps, for 80 passes over 160,000 readings.
class_path: ffbench.models.FieldFormer
init_args:
  sensors: 32
  radius: 3
  tokens: 128
  width: 128
  layers: 3
  heads: 4
  dropout: 0.1
  budget: {steps: 200000, batch_size: 64, learning_rate: 3.0e-4, rounds: 80}
