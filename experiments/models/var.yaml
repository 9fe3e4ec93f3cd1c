# Ours: a vector autoregression over all sensors and variables, with cycles and variances.
class_path: ffbench.models.VAR
