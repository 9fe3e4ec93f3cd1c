# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.Senseiver
  init_args:
    latents: 8
    width: 32
    blocks: 1
    hide_rate: 0.2
    budget:
      batch_size: 128
      learning_rate: 0.006
      steps: 8900
