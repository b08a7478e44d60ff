# The shipped recipe.
module:
  network: {target_recognition: true}
  optimiser: {learning_rate: 0.003, weight_decay: 0.05}
loader: {batch_size: 4, shuffle_buffer: 64}
trainer: {max_steps: 4200, val_check_interval: 700, gradient_clip_val: 2.0, precision: gpu-mixed}
