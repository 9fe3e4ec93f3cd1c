# A transformer over the nearest readings, at a size that trains in a minute or two.
class_path: ffbench.models.FieldFormer
