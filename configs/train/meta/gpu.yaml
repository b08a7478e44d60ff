# Wider, finer and longer than the shipped recipe. Give it 50,000 tasks or more.
module:
  network: {width_px: 384, height_px: 288, width: 96, halving_blocks: [2, 4], target_recognition: true}
  optimiser: {learning_rate: 0.002, weight_decay: 0.05}
loader: {batch_size: 16, workers: 12, shuffle_buffer: 256}
trainer: {max_steps: 30000, val_check_interval: 1000, gradient_clip_val: 2.0, precision: gpu-mixed}
