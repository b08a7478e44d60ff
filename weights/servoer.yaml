format_version: 1
commands:
- showonce train model=servoer data=data/pairs out=runs/servoer trainer.threads=1
code_version: 0.1.0+138a9b811a0f-dirty
hardware:
  device: cpu
  precision: 32-true
initial_weights_sha256: null
settings:
  model: servoer
  data: data/pairs
  out: runs/servoer
  preset: cpu
  weights: null
  resume: null
  seed: 0
  loader:
    batch_size: 32
    workers: 0
    shuffle_buffer: 512
  trainer:
    accelerator: auto
    precision: auto
    threads: 1
    max_steps: 700
    max_epochs: null
    gradient_clip_val: 2.0
    check_val_every_n_epoch: 1
    val_check_interval: 175
    limit_val_batches: null
    log_every_n_steps: 10
    checkpoint_every_s: 120.0
  module:
    network:
      image_px: 64
      width: 16
    optimiser:
      learning_rate: 0.003
      weight_decay: 0.02
      warm_up_share: 0.03
    examples_per_scene: 4
data:
  samples:
    train: 1200
    val: 100
  settings:
    kind: pairs
    seed: 0
    renderer: blender
    meshes: null
    textures: textures
    width_px: 256
    height_px: 192
    live_views: 2
    samples_per_pixel: 2
    val_fraction: 0.077
    shard_size: 25
    randomise:
      lights: true
      colours: true
      materials: true
      textures: true
      backgrounds: true
      distractors: true
weights_sha256: 6a36b7d7e38512fec630d8728ba592359ffdd2aa970bd4492b880a784c5e5ba8
step: 700
metrics:
  val/e_r_within_10_deg: 0.7724999785423279
  val/e_s_error_percent: 0.023198897019028664
  val/e_xy_error_percent: 0.005240486469119787
  val/loss: 1.9080754518508911
