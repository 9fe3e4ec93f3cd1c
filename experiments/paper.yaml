# The FieldFormer paper's matrix, with our models and further regimes. Run it with `ffbench sweep` or `make paper`.
# Every run also scores the controls. The README's rows have three seeds.
matrix:
  - data: [heat, swe, pollution_sim]
    models:
      [kriging, assimilation, hybrid, fieldformer, fourier_mlp, siren, svgp, recfno, imputeformer, senseiver,
       fieldformer_gamma, fieldformer_mlp, fieldformer_pinn, fourier_mlp_pinn, siren_pinn]
  - data: [delhi_pollution, delhi_pollution_holdout, beijing_weather, beijing_weather_holdout]
    models: [kriging, hybrid, fieldformer, fourier_mlp, siren, svgp, recfno, imputeformer, senseiver, fieldformer_gamma]
  - data: [heat_field_holdout, swe_field_holdout, pollution_sim_field_holdout]
    models:
      [kriging, assimilation, hybrid, fieldformer, fourier_mlp, siren, svgp, recfno, imputeformer, senseiver,
       fieldformer_pinn, fourier_mlp_pinn, siren_pinn]
  - data: delhi_pollution_kfold
    models: [kriging, hybrid, fieldformer, fourier_mlp, siren, svgp, recfno, imputeformer, senseiver]
  - data: [aqi36, delhi_pollution_outage, delhi_pollution_forecast]
    models: [kriging, hybrid, fieldformer]
  - data: croatia_published_folds
    models: gp
  - data: [heat, swe, pollution_sim, delhi_pollution, aqi36]
    models: fieldformer
    seeds: [124, 125]
  - data: [swe, delhi_pollution, aqi36]
    models: hybrid
    seeds: [124, 125]
  # assimilation is told the equation, so it is also scored on another solver's data and with wrong coefficients.
  - data: [heat, swe]
    models: assimilation
    vary: {data.source.refine: 2, data.source.stated_error: [0.0, 0.02]}
  - data: pollution_sim
    models: assimilation
    vary: {data.source.refine: 2, data.source.scheme: limited, data.source.stated_error: [0.0, 0.02]}
  # The paper's section 5.3 argues that the share of places with a sensor limits what can be recovered.
  - data: swe
    models: [assimilation, fieldformer]
    vary: {data.source.sensors: [5, 10, 20, 40, 80, 160]}

budgets:
  # Compact models with equal tuning and equal time. Validation chooses the checkpoint within that time.
  cpu:
    seeds: [123]
    seconds: 40
    rules:
      - {data: swe*, models: &learned [hybrid, fieldformer*, fourier*, siren*, svgp, recfno, imputeformer, senseiver], like: tuned/swe}
      # Slow fields need other periods and windows than waves do.
      - {data: [heat*, pollution_sim*], models: *learned, like: heat}
      - {data: [delhi_*, beijing_*, aqi36], models: *learned, like: tuned/delhi_pollution}
      - {models: *learned, set: {model.budget.steps: 100000, model.budget.rounds: 4, model.budget.validation_targets: 8000}}
      # Away from the sensors a network overfits early.
      - {data: ["*_holdout", "*_kfold"], models: *learned, set: {model.budget.rounds: 8, model.budget.validation_targets: 4000}}
      - {data: "*_kfold", seconds: 8}
      # The fills of var count towards the time, and are of no use at a sensor without readings.
      - {models: hybrid, set: {model.start: {rounds: 4, cells: 3000000}}}
      - {data: ["*_holdout", "*_kfold"], models: hybrid, set: {model.start: null}}
      - &papers_split {data: [delhi_pollution_holdout, beijing_weather_holdout], set: {data.validation_share: 0}}

  # The published sizes, batches, epochs and rate. An epoch is a pass, and also a validation round.
  paper:
    seeds: [123]
    rules:
      - *papers_split
      - {models: [fieldformer*, fourier*, siren*, svgp, recfno, imputeformer, senseiver], set: {model.budget.learning_rate: 0.0003}}
      - models: fieldformer*
        passes: 100
        set:
          {model.sensors: 32, model.radius: 3, model.tokens: 128, model.width: 128, model.layers: 3, model.heads: 4,
           model.dropout: 0.1, model.local_scaling: standardise, model.budget.batch_size: 64, model.budget.rounds: 100,
           model.budget.clip: 0.5, model.budget.patience: 10}
      - data: [heat*, swe*]
        models: fieldformer*
        passes: 80
        set: {model.local_scaling: none, model.budget.rounds: 80, model.budget.clip: 1.0, model.budget.patience: 12}
      - models: [fourier_mlp*, siren*]
        passes: 300
        set: {model.width: 256, model.layers: 5, model.budget.batch_size: 2048, model.budget.rounds: 300}
      - {models: svgp, passes: 300, set: {model.inducing: 512, model.budget.batch_size: 2048, model.budget.rounds: 300}}
      - {data: swe*, models: svgp, set: {model.budget.batch_size: 512}}
      - models: recfno
        passes: 120
        set: {model.grid: 32, model.width: 32, model.modes: 12, model.budget.batch_size: 64, model.budget.rounds: 120}
      - {data: [heat*, swe*], models: recfno, set: {model.grid: 64}}
      - {data: pollution_sim*, models: recfno, set: {model.grid: 40}}
      - models: senseiver
        passes: 120
        set: {model.latents: 16, model.self_layers: 2, model.budget.batch_size: 256, model.budget.rounds: 120}
      # Its epoch is a pass over windows that start 64 steps apart, eight to a batch.
      - models: imputeformer
        set:
          {model.window: 128, model.width: 128, model.embedding: 96, model.dropout: 0.1, model.budget.clip: 1.0,
           model.budget.batch_size: 8, model.budget.steps: 2280, model.budget.rounds: 120}
      - {data: delhi_*, models: imputeformer, set: {model.budget.steps: 12600, model.budget.rounds: 300}}
      - {data: beijing_*, models: imputeformer, set: {model.budget.steps: 20400, model.budget.rounds: 300}}
      - {models: hybrid, set: {model.budget.steps: 16000}}
