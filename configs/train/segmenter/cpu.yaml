# The shipped recipe.
loader: {batch_size: 12, workers: 1}
trainer: {max_steps: 3600, val_check_interval: 1200, gradient_clip_val: 2.0}
