# The settings that benchmarks/tune.py tries. Times are processor seconds on one thread.
heat:
  trial_seconds: 15
  seconds: 75
  models:
    fieldformer:
      - {sensors: 1, radius: 64, width: 32, layers: 1, heads: 1, local_scaling: centre}
      - {sensors: 1, radius: 112, width: 16, layers: 1, heads: 1, local_scaling: centre}
      - {sensors: 2, radius: 56, width: 16, layers: 1, heads: 1, local_scaling: centre}
    fourier_mlp:
      - {shortest_period: 1000, periods: 16}
      - {shortest_period: 2500, periods: 8, width: 128}
      - {shortest_period: 300, periods: 32, width: 128}
    siren:
      - {shortest_period: 1000}
      - {shortest_period: 2500, width: 128}
      - {shortest_period: 2500, width: 128, space_cycles: 6, budget: {learning_rate: 3.0e-4}}
    svgp:
      - {inducing: 256, cycles: 2}
      - {inducing: 128, cycles: 4, budget: {batch_size: 512}}
      - {inducing: 256, cycles: 4, budget: {batch_size: 256, learning_rate: 0.06}}
    recfno:
      - {}
      - {grid: 16, width: 16, modes: 4}
      - {grid: 16, width: 16, modes: 4, hide_rate: 0.25, budget: {learning_rate: 0.01}}
    imputeformer:
      - {}
      - {window: 64, width: 32, embedding: 16, layers: 2, heads: 2, budget: {batch_size: 2}}
      - {window: 128, width: 32, embedding: 8, layers: 2, heads: 2, hide_rates: [0.2], budget: {batch_size: 2}}
    senseiver:
      - {}
      - {latents: 4, width: 32, heads: 2, budget: {learning_rate: 4.0e-3}}
      - {latents: 4, width: 32, heads: 2, blocks: 1, budget: {batch_size: 256, learning_rate: 6.0e-3}}
swe:
  trial_seconds: 20
  seconds: 120
  models:
    fieldformer:
      - {sensors: 4, radius: 8, width: 32}
      - {sensors: 3, radius: 12, width: 32, local_scaling: centre}
      - {sensors: 4, radius: 12, width: 32, layers: 1}
    fourier_mlp:
      - {shortest_period: 60}
      - {shortest_period: 100, periods: 256, layers: 3}
      - {shortest_period: 40, periods: 256, layers: 3, budget: {learning_rate: 6.0e-3}}
    siren:
      - {shortest_period: 60}
      - {shortest_period: 100, space_cycles: 1, budget: {learning_rate: 3.0e-4}}
      - {shortest_period: 200, layers: 4, budget: {learning_rate: 5.0e-4}}
      # Two more than the others get: the three above memorise the noise when they train for the whole time.
      - {shortest_period: 100, time_stretch: 30, budget: {learning_rate: 3.0e-5}}
      - {shortest_period: 60, time_stretch: 10, width: 128}
    svgp:
      - {inducing: 256, cycles: 6}
      - {inducing: 384, cycles: 12, budget: {batch_size: 512}}
      - {inducing: 256, cycles: 16, budget: {batch_size: 512, learning_rate: 0.06}}
    recfno:
      - {}
      - {grid: 16, width: 16, modes: 6, budget: {learning_rate: 0.01}}
      - {grid: 16, width: 24, modes: 4, layers: 3, hide_rate: 0.2, budget: {learning_rate: 0.01}}
    imputeformer:
      - {}
      - {width: 32, embedding: 16, layers: 2, heads: 2, hide_rates: [0.2]}
      - {window: 16, layers: 2, hide_rates: [0.2], budget: {learning_rate: 6.0e-3}}
    senseiver:
      - {}
      - {latents: 4, width: 48, blocks: 2, budget: {batch_size: 128, learning_rate: 4.0e-3}}
      - {latents: 8, width: 32, blocks: 1, hide_rate: 0.2, budget: {batch_size: 128, learning_rate: 6.0e-3}}
delhi_pollution:
  trial_seconds: 20
  seconds: 150
  models:
    fieldformer:
      - {sensors: 8, radius: 3, local_scaling: standardise, hide_sensors: 0.02}
      - {sensors: 8, radius: 2, width: 32, local_scaling: standardise}
      - {sensors: 12, radius: 2, width: 32, local_scaling: standardise}
    fourier_mlp:
      - {shortest_period: 24}
      - {shortest_period: 48, periods: 128, layers: 3}
      - {shortest_period: 12, periods: 128, layers: 3, budget: {learning_rate: 6.0e-3}}
    siren:
      - {shortest_period: 24}
      - {shortest_period: 100, space_cycles: 1, budget: {learning_rate: 3.0e-4}}
      - {shortest_period: 20, space_cycles: 0.5, layers: 4, budget: {learning_rate: 3.0e-4}}
    svgp:
      - {inducing: 256, cycles: 4}
      - {inducing: 384, cycles: 12, budget: {batch_size: 512}}
      - {inducing: 128, cycles: 12, budget: {batch_size: 512, learning_rate: 0.06}}
    recfno:
      - {}
      - {grid: 16, width: 16, modes: 6, budget: {learning_rate: 0.01}}
      - {grid: 24, width: 16, modes: 6, layers: 3, hide_rate: 0.2, budget: {batch_size: 16, learning_rate: 0.01}}
    imputeformer:
      - {}
      - {width: 32, embedding: 16, layers: 2, heads: 2, hide_rates: [0.2]}
      - {window: 8, layers: 2, hide_rates: [0.2], budget: {batch_size: 8, learning_rate: 6.0e-3}}
    senseiver:
      - {}
      - {latents: 4, width: 48, blocks: 2, budget: {learning_rate: 4.0e-3}}
      - {latents: 8, width: 32, blocks: 1, hide_rate: 0.2, budget: {batch_size: 128, learning_rate: 6.0e-3}}
