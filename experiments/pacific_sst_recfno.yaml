# Sized for about a minute on one thread, and not tuned.
data: data/pacific_sst.yaml
model:
  class_path: ffbench.models.RecFNO
  init_args:
    grid: 32
    width: 16
    modes: 10
    budget: {steps: 2000, batch_size: 8, learning_rate: 0.01, rounds: 4}
