# The shipped design at full scale, for about 50,000 scenes at 512x384.
module: {network: {width: 48, image_px: 128}}
loader: {batch_size: 256, workers: 12}
trainer: {max_epochs: 20, gradient_clip_val: 2.0}
