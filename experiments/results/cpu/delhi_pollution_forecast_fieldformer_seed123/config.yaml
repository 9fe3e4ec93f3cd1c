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
  max_steps: 1277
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
  class_path: ffbench.models.FieldFormer
  init_args:
    sensors: 4
    radius: 5
    tokens: null
    width: 32
    layers: 1
    heads: 2
    dropout: 0.0
    local_scaling: centre
    hide_sensors: 0.02
    jitter: 0.2
    budget:
      steps: 100000
      batch_size: 88
      learning_rate: 0.00609
      weight_decay: 0.0001
      clip: 1.0
      rounds: 4
      patience: 12
      validation_targets: 8000
    physics: null
    start: null
    covariates: false
    linear_head: false
data:
  class_path: ffbench.regimes.Forecast
  init_args:
    source:
      class_path: ffbench.sources.DelhiPollution
    horizon: 1
