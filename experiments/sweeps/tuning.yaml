# The pairs that benchmarks/tune.py tunes for paper.yaml, and their starting settings. Each gets the same trials.
matrix:
  - data: [swe, delhi_pollution]
    models: [fieldformer, fourier_mlp, siren, svgp, recfno, imputeformer, senseiver]
  - data: [swe, delhi_pollution]
    models: fieldformer_gamma
  - data: swe
    models: [fieldformer_mlp, fieldformer_pinn, fourier_mlp_pinn, siren_pinn]
  - data: [swe, delhi_pollution]
    models: hybrid

budgets:
  tuning:
    seconds: 6
    rules:
      - {data: swe, like: swe}
      - {data: delhi_pollution, models: [f*, s*, recfno, imputeformer], like: delhi_pollution}
      - set: {model.budget.steps: 100000, model.budget.rounds: 1, model.budget.validation_targets: 8000}
      # The fills of var would take the whole of a trial.
      - {models: hybrid, set: {model.start: null}}
