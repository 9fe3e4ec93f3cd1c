# Sized for about a minute on one thread, and not tuned.
data: data/pacific_sst.yaml
model:
  class_path: ffbench.models.Senseiver
  init_args:
    blocks: 1
    budget: {steps: 4000, batch_size: 16, learning_rate: 0.005, rounds: 4}
