# Ours: the fills of var, corrected by attention over a window, with calibrated quantiles.
class_path: ffbench.models.Hybrid
init_args:
  window: 12
  margin: 48
  width: 64
  heads: 2
  mixes: 4
  gaps: {copied: 0.3}
  convolve: true
  start: {rounds: 12, cells: 4500000}
  budget: {batch_size: 10, learning_rate: 3.0e-3}
