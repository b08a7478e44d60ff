# The shipped recipe.
loader: {batch_size: 2}
trainer: {max_steps: 1100, val_check_interval: 1100, gradient_clip_val: 2.0}
