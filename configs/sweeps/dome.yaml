# No training: DOME's gain and stopping threshold, by success in the simulator.
program: evaluate.py
project: showonce
method: grid
metric: {name: success_rate, goal: maximize}
parameters:
  policy: {value: dome}
  task: {value: [grasp, insert]}
  trials: {value: 20}
  seed: {value: 1000}
  video: {value: false}
  dome.gain: {values: [1, 3, 5, 7]}
  dome.threshold_xy: {values: [0.0025, 0.005, 0.01]}
