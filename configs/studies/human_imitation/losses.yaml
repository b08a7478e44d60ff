title: The action model's losses (human imitation, Table I)
about: >-
  Simulated clips, segmented with 100 diffusion steps. CE is cross-entropy, BA boundary alignment
  and TS temporal smoothness. A position counts if it is within 2 cm, and the action model has its
  grasp or release within 0.5 s. The paper's figures are from real clips, and state no tolerance.
include: [_clips.yaml]

cell: {step: plans, times: 100, unit: "%", digits: 1}

rows:
  CE: {}
  CE + BA: {with: {boundary_alignment: true}}
  CE + BA + TS: {with: {boundary_alignment: true, temporal_smoothness: true}}
  CE + TS: {with: {temporal_smoothness: true}}

columns:
  Frame accuracy: {value: frame_accuracy}
  Position accuracy: {value: position_accuracy}
  Edit: {value: edit, times: 1}
  F1@50: {value: f1_50, times: 1}
  Right plans: {value: right_plans}

reference: CE
paper:
  CE: {Frame accuracy: 89.19, Position accuracy: 81.71}
  CE + BA: {Frame accuracy: 87.32, Position accuracy: 77.77}
  CE + BA + TS: {Frame accuracy: 87.48, Position accuracy: 74.53}
  CE + TS: {Frame accuracy: 87.78, Position accuracy: 73.14}

findings:
  - {claim: Cross-entropy alone labels frames best, row: CE, column: Frame accuracy,
     above: [CE + BA, CE + BA + TS, CE + TS]}
  - {claim: Cross-entropy alone gives the best positions, row: CE, column: Position accuracy,
     above: [CE + BA, CE + BA + TS, CE + TS]}
  - {claim: Frame accuracy is almost 90% or better, row: CE, column: Frame accuracy, at_least: 87}
  - {claim: The losses change frame accuracy by two points at most, row: CE,
     column: Frame accuracy, about: [CE + BA, CE + BA + TS, CE + TS], within: 2}

plot: {columns: [Frame accuracy, Position accuracy, Edit]}
