# Control: the best linear estimate, given the covariance of past dense fields.
class_path: ffbench.models.PastCovariance
