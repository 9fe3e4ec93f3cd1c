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
  max_steps: 607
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
  class_path: ffbench.models.SVGP
  init_args:
    inducing: 256
    cycles: 4
    budget:
      steps: 100000
      batch_size: 256
      learning_rate: 0.06
      weight_decay: 0.0
      clip: 1.0
      rounds: 8
      patience: 12
      validation_targets: 4000
data:
  class_path: ffbench.regimes.FieldHoldout
  init_args:
    source:
      class_path: ffbench.sources.Heat
      init_args:
        grid: 64
        frames: 10000
        duration: 20.0
        sensors: 20
        noise: 0.1
        seed: 42
        stated_error: 0.0
        refine: 1
        reference_sensors: 20
        start: paper
        start_seed: 0
        start_length: 0.08
        equation:
          class_path: ffbench.physics.equations.HeatEquation
          init_args:
            diffusivity_x: 0.01
            diffusivity_y: 0.001
            forcing_amplitude: 5.0
            forcing_wavenumber: 12.0
            forcing_period: 10.0
    seed: 123
    field_points: 100000
