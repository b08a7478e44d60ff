# The shipped design at full scale, for about 50,000 scenes at 512x384.
module:
  window_width_px: 384
  window_height_px: 320
  network: {width: 32, reference_px: 128, image_px: 512}
  optimiser: {learning_rate: 0.002}
loader: {batch_size: 64, workers: 12}
trainer: {max_epochs: 30, gradient_clip_val: 2.0}
