# Control: a Gaussian mean in time.
class_path: ffbench.models.Smoother
