# The best of three settings on validation. benchmarks/tune.py starts its search here.
data: data/swe.yaml
model:
  class_path: ffbench.models.SVGP
  init_args:
    inducing: 384
    cycles: 12
    budget:
      batch_size: 512
      steps: 2360
