seed_everything: 123
trainer:
  accelerator: auto
  strategy: auto
  devices: 1
  num_nodes: 1
  precision: null
  logger: null
  callbacks: null
  fast_dev_run: false
  max_epochs: null
  min_epochs: null
  max_steps: 298
  min_steps: null
  max_time: null
  limit_train_batches: null
  limit_val_batches: null
  limit_test_batches: null
  limit_predict_batches: null
  overfit_batches: 0.0
  val_check_interval: null
  check_val_every_n_epoch: 1
  num_sanity_val_steps: 0
  log_every_n_steps: null
  enable_checkpointing: null
  enable_progress_bar: null
  enable_model_summary: false
  accumulate_grad_batches: 1
  gradient_clip_val: null
  gradient_clip_algorithm: null
  deterministic: null
  benchmark: null
  inference_mode: true
  use_distributed_sampler: false
  profiler: null
  detect_anomaly: false
  barebones: false
  plugins: null
  sync_batchnorm: false
  reload_dataloaders_every_n_epochs: 0
  default_root_dir: null
  enable_autolog_hparams: true
  model_registry: null
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 24
    margin: 48
    width: 64
    layers: 2
    heads: 2
    dropout: 0.1
    gaps:
      points: 0.1
      outages: 0.2
      longest_outage: 400
      group_outages: 0.1
      blackouts: 0.1
      longest_blackout: 24
      copied: 0.3
    hide_sensors: 0.05
    budget:
      steps: 100000
      batch_size: 3
      learning_rate: 0.0117
      weight_decay: 0.05
      clip: 1.0
      rounds: 4
      patience: 12
      validation_targets: 8000
    mixes: 4
    favour_median: 0.0
    start:
      rounds: 4
      copied: 0.12
      points: 0.03
      cells: 3000000
    blended: 0.0
    covariates: false
    convolve: true
    even_out: 0.0
    gains: 0.0
data:
  class_path: ffbench.regimes.SensorSpace
  init_args:
    source:
      class_path: ffbench.sources.DelhiPollution
    seed: 123
