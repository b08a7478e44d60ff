# A few steps, to prove a set-up.
module:
  network: {width_px: 64, height_px: 64, backbone: null, width: 16, blocks: 2}
  examples: {humans: 1, robots: 1, things: 3, mixtures: 2}
loader: {batch_size: 4}
trainer: {max_steps: 4, limit_val_batches: 2, gradient_clip_val: 2.0, precision: gpu-mixed}
