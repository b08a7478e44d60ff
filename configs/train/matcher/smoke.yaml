# A few steps, to prove a set-up.
module: {objects_per_scene: 3, network: {width: 16}}
loader: {batch_size: 2}
trainer: {max_steps: 4, limit_val_batches: 2}
