format_version: 1
commands:
- showonce train model=matcher data=data/pairs out=runs/matcher2 trainer.threads=1
code_version: 0.1.0+372d5cf8444c-dirty
hardware:
  device: cpu
  precision: 32-true
initial_weights_sha256: null
settings:
  model: matcher
  data: data/pairs
  out: runs/matcher2
  preset: cpu
  weights: null
  resume: null
  seed: 0
  loader:
    batch_size: 4
    workers: 0
    shuffle_buffer: 512
  trainer:
    accelerator: auto
    precision: auto
    threads: 1
    max_steps: 600
    max_epochs: null
    gradient_clip_val: 2.0
    check_val_every_n_epoch: 1
    val_check_interval: 600
    limit_val_batches: null
    log_every_n_steps: 10
    checkpoint_every_s: 120.0
  module:
    network:
      transformer: vit_small_patch14_dinov2.lvd142m
      encoder: resnet18.a1_in1k
      width: 384
      dropout: 0.5
    optimiser:
      learning_rate: 0.001
      weight_decay: 1.0
      warm_up_share: 0.6
    objects_per_scene: 6
    remembered_scenes: 4000
    replayed_scenes: 32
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
weights_sha256: e4e53f1091c3e69d6b1084ce4f761f921aa2d62fcc5722a96cf371cf26e45824
step: 600
metrics:
  val/accepts_right: 0.7923076748847961
  val/loss: 1.313556432723999
  val/picks_right: 0.892307698726654
  val/rejects_all_wrong: 0.824999988079071
