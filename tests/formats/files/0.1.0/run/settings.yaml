model: servoer
data: pairs
preset: smoke
weights: null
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
