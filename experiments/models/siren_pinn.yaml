# SIREN with the physics terms. The data need an equation.
class_path: ffbench.models.Siren
init_args:
  physics: {points: 256}
  budget: {steps: 2000}
