# `make demo`: one demonstration of each task, then trials with the shipped weights.
policy: servo
task: [grasp, insert]
trials: 3
distractors: true
gif: true
