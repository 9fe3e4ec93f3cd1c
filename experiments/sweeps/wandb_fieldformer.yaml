# Tunes FieldFormer on SWE's validation split: `wandb sweep` this file, then start `wandb agent` as that prints.
program: ffbench
project: ffbench
method: bayes
run_cap: 30
metric: {name: val_rmse, goal: minimize}
command: [ffbench, fit, --config, swe_fieldformer, --score, validation, --wandb, online, "${args}"]
parameters:
  model.sensors: {values: [1, 2, 4, 8]}
  model.radius: {values: [4, 8, 12, 16]}
  model.width: {values: [16, 32, 48]}
  model.budget.learning_rate: {distribution: log_uniform_values, min: 0.001, max: 0.01}
