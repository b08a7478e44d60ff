# The optimiser, the decoder's width, and how the reference conditions it.
program: train.py
project: showonce
method: bayes
run_cap: 20
metric: {name: val/mean_iou, goal: maximize}
parameters:
  model: {value: segmenter}
  data: {value: data/pairs}
  module.optimiser.learning_rate: {distribution: log_uniform_values, min: 0.0003, max: 0.01}
  module.optimiser.weight_decay: {distribution: log_uniform_values, min: 0.001, max: 0.2}
  module.network.width: {values: [8, 16, 24]}
  module.network.conditioning: {values: [film, tiling]}
