# A transformer over the nearest readings, at a size that trains in minutes.
class_path: ffbench.models.FieldFormer
