format_version: 1
commands:
- showonce train model=segmenter data=data/pairs out=runs/segmenter trainer.threads=1
- showonce train resume=runs/segmenter trainer.max_steps=3600 trainer.val_check_interval=1200
code_version: 0.1.0+cc4a2835507d
hardware:
  device: cpu
  precision: 32-true
initial_weights_sha256: null
settings:
  model: segmenter
  data: pairs
  out: runs/segmenter
  preset: cpu
  weights: null
  resume: runs/segmenter
  seed: 0
  loader:
    batch_size: 12
    workers: 0
    shuffle_buffer: 512
  trainer:
    accelerator: auto
    precision: auto
    threads: 1
    max_steps: 3600
    max_epochs: null
    gradient_clip_val: 2.0
    check_val_every_n_epoch: 1
    val_check_interval: 1200
    limit_val_batches: null
    log_every_n_steps: 10
    checkpoint_every_s: 120.0
  module:
    network:
      conditioning: film
      encoder: resnet18.a1_in1k
      pretrained: true
      crop_reference: true
      similarity_maps: true
      reference_px: 64
      image_px: 320
      width: 16
    optimiser:
      learning_rate: 0.003
      weight_decay: 0.02
      warm_up_share: 0.03
    examples_per_scene: 3
    window_width_px: 192
    window_height_px: 160
    min_zoom: 0.85
    max_zoom: 2.0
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
weights_sha256: 57580b4ae6daba36c1072aeec5d0262965948b045a82e0acdd43cd5140d49545
step: 3600
metrics:
  val/empty_when_absent: 0.8351648449897766
  val/mean_iou: 0.7709104418754578
  val/object_iou: 0.8591417670249939
  val/target_iou: 0.6162856221199036
