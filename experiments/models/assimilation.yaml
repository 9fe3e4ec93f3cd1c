# Ours: the posterior of the field given its equation. Simulations only.
class_path: ffbench.models.Assimilation
