# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.Senseiver
  init_args:
    latents: 4
    width: 32
    heads: 2
    blocks: 1
    budget:
      batch_size: 256
      learning_rate: 0.006
      steps: 4300
