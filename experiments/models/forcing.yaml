# A control: the equation's answer to its known forcing, with only a level taken from the readings. Simulations only.
class_path: ffbench.models.KnownForcing
