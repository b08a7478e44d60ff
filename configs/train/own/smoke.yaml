# A few steps, to prove a set-up.
loader: {batch_size: 4}
trainer: {max_steps: 4, limit_val_batches: 2}
