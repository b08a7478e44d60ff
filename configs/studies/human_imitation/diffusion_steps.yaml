title: Direct prediction against diffusion (human imitation)
about: >-
  Simulated clips, segmented by the networks of Table I. One step is the direct prediction. The
  paper's text gives no figures for it, and says that not all steps are needed. Our default is 10.
include: [_clips.yaml]

cell: {step: plans, times: 100, unit: "%", digits: 1}

rows:
  CE, steps = $diffusion_steps:
    each: {diffusion_steps: [1, 10, 100]}
    x: $diffusion_steps
    series: CE
  CE + BA + TS, steps = $diffusion_steps:
    each: {diffusion_steps: [1, 10, 100]}
    with: {boundary_alignment: true, temporal_smoothness: true}
    x: $diffusion_steps
    series: CE + BA + TS

columns:
  Frame accuracy: {value: frame_accuracy}
  Position accuracy: {value: position_accuracy}
  Edit: {value: edit, times: 1}
  F1@50: {value: f1_50, times: 1}
  Right plans: {value: right_plans}

reference: CE, steps = 100

findings:
  - {claim: Direct prediction labels frames as well as 100 steps, row: "CE, steps = 1",
     column: Frame accuracy, about: "CE, steps = 100", within: 1}
  - {claim: Direct prediction gives positions as good as 100 steps, row: "CE, steps = 1",
     column: Position accuracy, about: "CE, steps = 100", within: 2}
  - {claim: Diffusion steps improve the order of segments, row: "CE, steps = 100", column: Edit,
     above: "CE, steps = 1"}

plot: {columns: [Frame accuracy, Edit], x_label: Diffusion steps, log_x: true}
