# The shipped design, for clips of 2 to 30 s with a few dozen features of motion. Such a clip may
# show one action throughout, which normalising over time would make look like any other.
module:
  network:
    encoder_layers: 6
    encoder_width: 48
    decoder_layers: 6
    direct_condition: true
    noise_level_width: 64
    normalisation: layer
    encoder_dropout: 0.1
    channel_dropout: 0.05
    frame_dropout: 0.0
    label_scale: 1.0
    steps: 10
    temperature: 0.0
  losses: {temporal_smoothness: false}  # it costs accuracy in the study human_imitation/losses
  examples: {max_stretch: 1.5, max_frames: 1000, masks: [none, none, none, all, boundaries, class]}
loader: {batch_size: 8, shuffle_buffer: 64}
trainer: {max_steps: 2400, val_check_interval: 600, gradient_clip_val: 1.0, precision: gpu-mixed}
