# DOME's FiLM U-Net: from scratch at 64x64, one example from each of 160,000 scenes.
module:
  examples_per_scene: 1
  window_width_px: 64
  window_height_px: 64
  min_zoom: 1.0
  max_zoom: 1.0
  network: {pretrained: false, crop_reference: false, similarity_maps: false, image_px: 64}
  optimiser: {learning_rate: 0.001}
loader: {batch_size: 64, workers: 8}
trainer: {max_epochs: 50, gradient_clip_val: 2.0}
