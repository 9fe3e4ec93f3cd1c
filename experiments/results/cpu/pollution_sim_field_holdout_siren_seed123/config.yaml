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
  max_steps: 2161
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
  class_path: ffbench.models.Siren
  init_args:
    width: 128
    layers: 5
    space_cycles: 2.0
    shortest_period: 2500.0
    time_stretch: 1.0
    budget:
      steps: 100000
      batch_size: 1024
      learning_rate: 0.0001
      weight_decay: 0.0001
      clip: 1.0
      rounds: 8
      patience: 12
      validation_targets: 4000
    physics: null
data:
  class_path: ffbench.regimes.FieldHoldout
  init_args:
    source:
      class_path: ffbench.sources.PollutionSim
      init_args:
        grid: 40
        frames: 10000
        duration: 20.0
        sensors: 32
        noise: 0.1
        seed: 42
        stated_error: 0.0
        refine: 1
        reference_sensors: 32
        inputs: delhi
        start_seed: 0
        diffusivity: 0.0003
        wind:
          east: 1.12
          north: 0.984
          speed_swing: 0.5
          speed_noise: 0.12
          speed_hours: 2.0
          direction_swing: 8.0
          direction_noise: 5.0
          direction_hours: 3.0
          seed: 0
        day: 5.0
        sponge_nodes: 4
        sponge_damping: 0.08
        scheme: upwind
    seed: 123
    field_points: 100000
