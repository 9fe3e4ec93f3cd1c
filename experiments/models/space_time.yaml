# Control: the neighbours' mean plus the sensor's own deviation, bridged in time.
class_path: ffbench.models.SpaceTime
