# A few steps, to prove a set-up.
module: {network: {width: 4}}
loader: {batch_size: 4}
trainer: {max_steps: 4, limit_val_batches: 2}
