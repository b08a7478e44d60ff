# The shipped recipe. The long warm-up lets the memory fill, or its first scenes would be overfitted.
module: {optimiser: {warm_up_share: 0.6}}
loader: {batch_size: 4, workers: 1}
trainer: {max_steps: 600, val_check_interval: 600, gradient_clip_val: 2.0}
