# Chosen on validation by benchmarks/tune.py.
data: data/swe.yaml
model:
  class_path: ffbench.models.SVGP
  init_args:
    inducing: 384
    cycles: 12
    budget:
      batch_size: 512
      steps: 2360
