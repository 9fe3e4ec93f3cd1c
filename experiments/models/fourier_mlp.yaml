# A coordinate network on sinusoidal features.
class_path: ffbench.models.FourierMLP
