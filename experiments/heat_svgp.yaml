# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/heat.yaml
model:
  class_path: ffbench.models.SVGP
  init_args:
    inducing: 256
    cycles: 4
    budget:
      batch_size: 256
      learning_rate: 0.06
      steps: 2860
