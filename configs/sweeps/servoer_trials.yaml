# Each run trains a servoer, then tries its best weights in the simulator under policy=dome.
program: train.py
project: showonce
method: grid
metric: {name: success_rate, goal: maximize}
parameters:
  model: {value: servoer}
  data: {value: data/pairs}
  closed_loop.trials: {value: 20}
  closed_loop.task: {value: [grasp, insert]}
  module.optimiser.learning_rate: {values: [0.001, 0.003]}
  module.network.width: {values: [8, 16, 32]}
