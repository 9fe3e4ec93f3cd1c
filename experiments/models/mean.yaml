# Control: a constant per sensor or the network's mean, whichever validates better.
class_path: ffbench.models.Mean
