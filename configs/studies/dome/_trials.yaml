# What the studies in the simulator share. As in the paper, each task has one demonstration, and
# every policy meets the same poses, turned by up to 90° either way.
variables:
  wrist_tasks:
    paper: [hammer, lift_drop, scoop, draw, place, insert, grasp]
    reduced: [place, insert]
    smoke: [insert]
  poses: {paper: 15, reduced: 15, smoke: 1}
  wrist_timeout_s: {paper: 30, reduced: 30, smoke: 10}
  learner_recipe:
    paper: configs/evaluate/learners_paper.yaml
    reduced: configs/evaluate/learners_reduced.yaml
    smoke: configs/evaluate/learners_smoke.yaml

steps:
  aligners:
    evaluate:
      policy: [dome, dome_h, servo]
      task: $wrist_tasks
      trials: $poses
      distractors: false
      sim.max_yaw_deg: 90
      timeout_s: $wrist_timeout_s
      video: false
  learners:
    evaluate:
      config: $learner_recipe
      policy: [ctf, bc, rrl]
      task: $wrist_tasks
      trials: $poses
      distractors: false
      sim.max_yaw_deg: 90
      timeout_s: $wrist_timeout_s
      video: false
  learners_with_distractors:
    evaluate:
      config: $learner_recipe
      policy: [ctf, bc, rrl]
      learned: $learners
      task: $wrist_tasks
      trials: $poses
      distractors: true
      sim.max_yaw_deg: 90
      timeout_s: $wrist_timeout_s
      video: false
