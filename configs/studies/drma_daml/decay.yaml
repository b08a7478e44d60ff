title: The decay factor, d
about: >-
  DRMA-DAML++'s goals in the right bin, on rendered tasks. A small d favours the shallow heads. The
  paper's figures are for DRMA-DAML with a CL head.
  Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  d = $d:
    each: {d: [0.1, 1, 10]}
    x: $d
    settings: {learner: {module.network.decay: $d}}

columns:
  Set $set $background:
    each: {set: [1, 2], background: [plain, complex]}
    value: val/set${set}_$background
  All: {value: val/success}

reference: d = 1
paper:
  d = 0.1: {Set 1 complex: 90.32, Set 2 complex: 83.35}
  d = 1: {Set 1 plain: 96.93, Set 1 complex: 94.76, Set 2 complex: 90.25}
  d = 10: {Set 1 complex: 93.61, Set 2 complex: 85.49}
findings:
  - {claim: Equal weights beat favouring the shallow heads, row: d = 1, column: All, above: d = 0.1}
  - {claim: Equal weights beat favouring the deep heads, row: d = 1, column: All, above: d = 10}
plot: {y_label: Success, x_label: Decay factor, log_x: true}
