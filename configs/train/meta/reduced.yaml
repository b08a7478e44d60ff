# DRMA-DAML++ on people's demonstrations, in minutes on one core, for the reduced studies. It has the
# shipped recipe's aids but the backbone. Every file in baselines/ works on top of it, with those aids.
module:
  network: {width_px: 128, height_px: 96, backbone: null, width: 32, inner_rate: 0.2, even_step: true}
  examples:
    {humans: 2, robots: 0, queries: 1, absent_share: 0, things: 6, mixtures: 2, lone_share: 0,
     augmentation: paper}
  losses: {fcl: 10, fcl_on_all_things: true}
  optimiser: {learning_rate: 0.003, weight_decay: 0.05}
loader: {batch_size: 8, shuffle_buffer: 256}
trainer: {max_steps: 400, val_check_interval: 400, gradient_clip_val: 2.0, precision: 32-true}
