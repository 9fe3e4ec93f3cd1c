# Latent attention over one frame.
class_path: ffbench.models.Senseiver
