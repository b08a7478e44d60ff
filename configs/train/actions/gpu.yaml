# The shipped design at full scale, for tens of thousands of clips.
module:
  network:
    encoder_layers: 8
    encoder_width: 128
    decoder_width: 48
    direct_condition: true
    noise_level_width: 128
    normalisation: layer
    encoder_dropout: 0.2
    channel_dropout: 0.1
    frame_dropout: 0.0
    label_scale: 1.0
    steps: 10
    temperature: 0.0
  losses: {temporal_smoothness: false}  # it costs accuracy in the study human_imitation/losses
  examples: {max_stretch: 1.5, max_frames: 2000, masks: [none, none, none, all, boundaries, class]}
  optimiser: {learning_rate: 0.001}
loader: {batch_size: 32, workers: 8, shuffle_buffer: 64}
trainer: {max_steps: 30000, val_check_interval: 1000, gradient_clip_val: 1.0}
