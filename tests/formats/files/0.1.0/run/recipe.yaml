format_version: 1
commands:
- showonce train model=servoer preset=smoke data=pairs out=run trainer.precision=32-true
code_version: 0.1.0+653aca52801f
hardware:
  device: cpu
  precision: 32-true
initial_weights_sha256: null
settings:
  model: servoer
  data: pairs
  out: run
  preset: smoke
  weights: null
  resume: null
  seed: 0
  loader:
    batch_size: 4
    workers: 0
    shuffle_buffer: 512
  trainer:
    accelerator: auto
    precision: 32-true
    threads: null
    max_steps: 4
    max_epochs: null
    gradient_clip_val: null
    check_val_every_n_epoch: 1
    val_check_interval: null
    limit_val_batches: 2
    log_every_n_steps: 10
    checkpoint_every_s: 120.0
  module:
    network:
      image_px: 64
      width: 4
    optimiser:
      learning_rate: 0.003
      weight_decay: 0.02
      warm_up_share: 0.03
    examples_per_scene: 4
data:
  samples:
    train: 4
    val: 2
  settings:
    kind: pairs
    seed: 0
    renderer: mujoco
    meshes: null
    textures: null
    width_px: 96
    height_px: 72
    live_views: 2
    samples_per_pixel: 2
    val_fraction: 0.33
    shard_size: 4
    randomise:
      lights: true
      colours: true
      materials: true
      textures: true
      backgrounds: true
      distractors: true
weights_sha256: 913b4150e4f81dbec37d9ca4f19d567976557355a60d1b183129a6bae781c776
step: 4
metrics:
  val/e_r_within_10_deg: 0.0
  val/e_s_error_percent: 0.4607737064361572
  val/e_xy_error_percent: 0.02125212550163269
  val/loss: 4.323181629180908
