# Ours, and the default of impute: the autoregression with a blend of learned corrections.
class_path: ffbench.models.Blend
