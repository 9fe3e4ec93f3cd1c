# Control: an inverse-distance mean across sensors.
class_path: ffbench.models.InverseDistance
