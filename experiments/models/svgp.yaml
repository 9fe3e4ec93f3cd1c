# A sparse variational Gaussian process.
class_path: ffbench.models.SVGP
