# The outer and inner learning rates, and the paper's n, d and deformable convolutions.
program: train.py
project: showonce
method: bayes
run_cap: 30
metric: {name: val/success, goal: maximize}
parameters:
  model: {value: meta}
  data: {value: data/episodes}
  module.optimiser.learning_rate: {distribution: log_uniform_values, min: 0.0005, max: 0.01}
  module.network.inner_rate: {distribution: log_uniform_values, min: 0.3, max: 3.0}
  module.network.blocks: {values: [3, 5, 7]}
  module.network.decay: {values: [0.1, 1.0, 10.0]}
  module.network.deformable: {values: [true, false]}
