title: DOME's gains
about: >-
  Simulated trials of dome without distractors. The simulator's speed and acceleration limits are
  raised, and the last column shows for how long any limit still changed a command. Each gain has
  a time-out of 150 s over its factor. The time to align is of the trials that aligned.
include: [_trials.yaml]

variables:
  gain_poses: {paper: 15, reduced: 10, smoke: 1}
  timeout_x1_s: {paper: 150, reduced: 150, smoke: 1}
  timeout_x3_s: {paper: 50, reduced: 50, smoke: 1}
  timeout_x5_s: {paper: 30, reduced: 30, smoke: 1}
  timeout_x7_s: {paper: 21.4, reduced: 21.4, smoke: 1}

steps:
  gains:
    evaluate:
      policy: dome
      task: $wrist_tasks
      trials: $gain_poses
      distractors: false
      sim.max_yaw_deg: 90
      video: false
      # Above all that equation 1 can ask at x7, even if it reverses within one tick.
      limits.speed_m_s: 1.2
      limits.turn_rad_s: 3
      limits.acceleration_m_s2: 25
      limits.turn_acceleration_rad_s2: 60

cell: {step: gains, from: trials.jsonl, by: [task, trial]}

rows:
  x1: {x: 1, settings: {gains: {dome.gain: 1, timeout_s: $timeout_x1_s}}}
  x3: {x: 3, settings: {gains: {dome.gain: 3, timeout_s: $timeout_x3_s}}}
  x5: {x: 5, settings: {gains: {dome.gain: 5, timeout_s: $timeout_x5_s}}}
  x7: {x: 7, settings: {gains: {dome.gain: 7, timeout_s: $timeout_x7_s}}}

columns:
  Success: {value: success}
  Time to align: {value: align_s, unit: s, digits: 1}
  Median error: {value: error_mm, statistic: median, unit: mm, digits: 2}
  Limited: {value: limited_s, unit: s, digits: 2}

reference: x1
paper:
  x1: {Success: 100}
  x3: {Success: 100}
  x5: {Success: 100}
  x7: {Success: 100}

findings:
  - {claim: Higher gains cost no success, row: x1, column: Success, about: [x3, x5, x7], within: 10}
  - {claim: Higher gains reach the bottleneck sooner, row: x7, column: Time to align,
     below: [x1, x3, x5]}

plot: {columns: [Success, Time to align, Median error], x_label: Factor on the gains}
