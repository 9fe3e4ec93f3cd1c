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
  max_steps: 2212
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
  class_path: ffbench.models.FourierMLP
  init_args:
    width: 256
    layers: 2
    harmonics: 4
    periods: 86
    shortest_period: 12.8
    budget:
      steps: 100000
      batch_size: 732
      learning_rate: 0.00863
      weight_decay: 0.0001
      clip: 1.0
      rounds: 8
      patience: 12
      validation_targets: 4000
    physics: null
data:
  class_path: ffbench.regimes.Holdout
  init_args:
    source:
      class_path: ffbench.sources.BeijingWeather
    seed: 123
    validation_sensors: null
    test_sensors: null
    folds: 1
    validation_share: 0.0
