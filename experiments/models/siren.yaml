# A coordinate network with sine activations.
class_path: ffbench.models.Siren
