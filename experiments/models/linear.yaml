# Control: straight lines in time.
class_path: ffbench.models.Linear
