# The matcher overfits readily, so this is mostly about regularisation.
program: train.py
project: showonce
method: bayes
run_cap: 20
metric: {name: val/loss, goal: minimize}
parameters:
  model: {value: matcher}
  data: {value: data/pairs}
  module.optimiser.learning_rate: {distribution: log_uniform_values, min: 0.0002, max: 0.005}
  module.optimiser.weight_decay: {distribution: log_uniform_values, min: 0.05, max: 3.0}
  module.network.dropout: {distribution: q_uniform, min: 0.1, max: 0.7, q: 0.1}
  module.network.width: {values: [128, 256, 384]}
  module.replayed_scenes: {values: [16, 32, 64]}
