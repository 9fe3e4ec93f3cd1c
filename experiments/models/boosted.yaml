# Ours: the autoregression, corrected by LightGBM.
class_path: ffbench.models.Boosted
