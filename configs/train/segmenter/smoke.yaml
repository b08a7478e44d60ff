# A few steps, to prove a set-up.
module: {window_width_px: 64, window_height_px: 64, network: {width: 4}}
loader: {batch_size: 4}
trainer: {max_steps: 4, limit_val_batches: 2}
