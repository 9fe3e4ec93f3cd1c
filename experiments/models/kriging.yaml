# Control: ordinary kriging across sensors.
class_path: ffbench.models.Kriging
