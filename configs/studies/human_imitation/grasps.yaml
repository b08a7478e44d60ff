title: Grasps and whole imitations (human imitation)
about: >-
  Simulated imitations of one to three moves on a rearranged table, with the shipped weights. A
  grasp succeeds if the fingers lift an object, and a retry is another grasp. The paper's figures
  are from hardware with one fixed grasp: two moves of the meat can or a box, after a right plan.
inputs:
  objects: {about: "a folder of meshes, such as the paper's five YCB objects", default: null}

variables:
  imitation_count: {paper: 100, reduced: 20, smoke: 1}

steps:
  imitations:
    evaluate: {policy: video, trials: $imitation_count, seed: 8, meshes: $objects, video: false}

cell: {step: imitations}

rows:
  All grasps:
    value: video/rearrange/grasps
    out_of: video/rearrange/grasps_total
  Grasps of the first move:
    value: video/rearrange/first_move_grasps
    out_of: video/rearrange/first_move_grasps_total
  Grasps of later moves:
    value: video/rearrange/later_move_grasps
    out_of: video/rearrange/later_move_grasps_total
  Right plans:
    value: video/rearrange/right_plans
    out_of: video/rearrange/right_plans_total
  Imitations after a right plan:
    value: video/rearrange/successes_with_right_plan
    out_of: video/rearrange/successes_with_right_plan_total
  All imitations: {value: success_rate, out_of: $imitation_count}

columns:
  Success: {}

paper:
  All grasps: {Success: 69.44}
  Grasps of the first move: {Success: 66}
  Grasps of later moves: {Success: 72}
  Imitations after a right plan: {Success: 44}

findings:
  - {claim: Most grasps succeed, row: All grasps, at_least: 50}
  - {claim: About three grasps in ten fail, row: All grasps, about: 69.44, within: 15}
  - {claim: Failed grasps spoil about half of the right plans, row: Imitations after a right plan,
     about: 44, within: 15}
