# The shipped recipe. A batch takes nearly as long to make as to learn from, so each gets a core.
loader: {batch_size: 32, workers: 1}
trainer: {max_steps: 700, val_check_interval: 175, gradient_clip_val: 2.0, threads: 1}
