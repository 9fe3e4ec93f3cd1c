# What `ffbench tune` searches, by model. Each has five settings of its own, or all that it has, besides those of `any`.
# A factor is a range of that ratio on either side of the starting value.
any:
  model.budget.learning_rate: {factor: 4}
  model.budget.batch_size: {factor: 3}

fieldformer: &fieldformer
  model.sensors: {factor: 2}
  model.radius: {factor: 2}
  model.width: [16, 32, 48]
  model.layers: [1, 2]
  model.local_scaling: [none, centre, standardise]
fieldformer_gamma: *fieldformer
fieldformer_mlp: *fieldformer
hybrid:
  model.window: [8, 12, 24]
  model.width: [32, 48, 64]
  model.layers: [1, 2, 3]
  model.dropout: [0.0, 0.1]
  model.mixes: [0, 4]
fourier_mlp:
  model.shortest_period: {factor: 4}
  model.periods: {factor: 2}
  model.harmonics: [2, 4, 8]
  model.width: [64, 128, 256]
  model.layers: [2, 3, 5]
siren:
  model.shortest_period: {factor: 3}
  model.space_cycles: {factor: 3}
  model.time_stretch: {factor: 3}
  model.width: [64, 128, 256]
  model.layers: [3, 4, 5]
svgp:
  model.inducing: [64, 128, 256, 384]
  model.cycles: {factor: 3}
recfno:
  model.grid: [16, 24, 32]
  model.width: [16, 24, 32]
  model.modes: [4, 6, 8]
  model.layers: [2, 3, 4]
  model.hide_rate: [0.1, 0.2, 0.3]
imputeformer:
  model.window: {factor: 2}
  model.width: [32, 48, 64]
  model.layers: [1, 2, 3]
  model.hide_rates: [[0.1], [0.2], [0.2, 0.5, 0.8]]
  model.fourier_weight: [0.0, 0.01]
senseiver:
  model.latents: [4, 8, 16]
  model.width: [32, 48, 64]
  model.blocks: [1, 2, 3]
  model.highest_frequency: {factor: 4}
  model.hide_rate: [0.1, 0.2, 0.3]
