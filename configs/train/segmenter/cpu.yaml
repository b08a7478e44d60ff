# The shipped recipe.
loader: {batch_size: 12}
trainer: {max_steps: 4000, val_check_interval: 500, gradient_clip_val: 2.0}
