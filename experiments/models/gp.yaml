# A Gaussian process over place and static covariates: the default of `ffbench map`.
class_path: ffbench.models.GaussianProcess
