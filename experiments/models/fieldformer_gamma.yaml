# FieldFormer with scales that vary in space and time.
class_path: ffbench.models.FieldFormerGamma
