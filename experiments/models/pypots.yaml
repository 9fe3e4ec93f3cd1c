# Any imputer of PyPOTS, by --model.imputer and --model.arguments. It needs the extra pypots.
class_path: ffbench.models.PyPOTS
