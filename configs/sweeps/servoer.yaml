# The optimiser and the network's width. servoer_trials.yaml ranks by success in the simulator.
program: train.py
project: showonce
method: bayes
run_cap: 20
metric: {name: val/loss, goal: minimize}
parameters:
  model: {value: servoer}
  data: {value: data/pairs}
  module.optimiser.learning_rate: {distribution: log_uniform_values, min: 0.0003, max: 0.01}
  module.optimiser.weight_decay: {distribution: log_uniform_values, min: 0.001, max: 0.2}
  module.optimiser.warm_up_share: {values: [0.03, 0.1, 0.3]}
  module.network.width: {values: [8, 16, 32]}
