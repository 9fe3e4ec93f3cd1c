# FieldFormer with the physics terms. The data need an equation.
class_path: ffbench.models.FieldFormer
init_args:
  physics: {points: 8, boundary_points: 8}
  linear_head: true
  budget: {steps: 1000}
