# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.ImputeFormer
  init_args:
    window: 64
    width: 32
    embedding: 16
    layers: 2
    heads: 2
    budget:
      batch_size: 2
      steps: 3930
