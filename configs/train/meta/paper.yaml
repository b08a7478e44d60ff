# DRMA-DAML++ as the paper states it: no backbone, no focus, every block adapts, and people
# demonstrate. The picture size and both rates are ours, since our copy of the paper lacks them.
# Add config=configs/train/meta/baselines/NAME.yaml for one of its baselines.
module:
  network:
    {width_px: 128, height_px: 96, backbone: null, stem_stride: 4, width: 32,
     adapts: blocks, focus: false, inner_rate: 30}
  examples:
    {humans: 1, robots: 0, absent_share: 0, things: 1, mixtures: 1, lone_share: 0, augmentation: paper}
  optimiser: {learning_rate: 0.001, weight_decay: 0}
loader: {batch_size: 16, workers: 4, shuffle_buffer: 256}
trainer: {max_steps: 30000, val_check_interval: 1000, gradient_clip_val: 1.0, precision: gpu-mixed}
