# FieldFormer without attention.
class_path: ffbench.models.FieldFormerMLP
