# The paper's design with slim encoders, which learns from scratch in two minutes of one core.
module:
  examples_per_scene: 4
  window_width_px: 64
  window_height_px: 48
  min_zoom: 1.0
  max_zoom: 1.4
  network:
    encoder: resnet10t
    encoder_width: 16
    pretrained: false
    crop_reference: false
    similarity_maps: false
    reference_px: 32
    image_px: 64
    width: 8
  optimiser: {learning_rate: 0.005}
loader: {batch_size: 16}
trainer: {max_steps: 2400, val_check_interval: 2400, gradient_clip_val: 2.0, precision: gpu-mixed}
