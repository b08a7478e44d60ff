# The shipped recipe.
loader: {batch_size: 32}
trainer: {max_steps: 700, val_check_interval: 175, gradient_clip_val: 2.0}
