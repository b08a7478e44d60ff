# The shipped design at full scale, for about 50,000 scenes at 512x384.
module: {replayed_scenes: 0, network: {width: 1024, dropout: 0.1}, optimiser: {weight_decay: 0.05}}
loader: {batch_size: 96, workers: 12}
trainer: {max_epochs: 20, gradient_clip_val: 2.0}
