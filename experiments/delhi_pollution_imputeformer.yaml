# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/delhi_pollution.yaml
model:
  class_path: ffbench.models.ImputeFormer
  init_args:
    window: 8
    layers: 2
    hide_rates:
    - 0.2
    budget:
      batch_size: 8
      learning_rate: 0.006
      steps: 6370
