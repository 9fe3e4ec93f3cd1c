# Low-rank attention over a window of all sensors.
class_path: ffbench.models.ImputeFormer
