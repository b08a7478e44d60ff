# The shipped recipe.
loader: {batch_size: 12}
trainer: {max_steps: 3200, val_check_interval: 800, gradient_clip_val: 2.0}
