# Ours: a global first guess corrected by attention over a window, with calibrated quantiles.
class_path: ffbench.models.Hybrid
