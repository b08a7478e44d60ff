# How far the encoder sees, its dropout, and the two losses that smooth the segments.
program: train.py
project: showonce
method: bayes
run_cap: 30
metric: {name: val/segment_score, goal: maximize}
parameters:
  model: {value: actions}
  data: {value: data/videos}
  module.losses.temporal_smoothness: {value: true}
  module.optimiser.learning_rate: {distribution: log_uniform_values, min: 0.0003, max: 0.01}
  module.network.encoder_layers: {min: 5, max: 9}
  module.network.encoder_width: {values: [32, 48, 64]}
  module.network.encoder_dropout: {distribution: q_uniform, min: 0.0, max: 0.5, q: 0.1}
  module.losses.boundary_weight: {distribution: log_uniform_values, min: 0.03, max: 1.0}
  module.losses.smoothness_weight: {distribution: log_uniform_values, min: 0.03, max: 1.0}
