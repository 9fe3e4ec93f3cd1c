# FieldFormer with the physics terms. Simulations only.
class_path: ffbench.models.FieldFormer
init_args:
  physics: {points: 32, boundary_points: 16}
  budget: {steps: 1000}
