title: The number of blocks, n
about: >-
  DRMA-DAML++'s goals in the right bin, on rendered tasks. The paper's figures are for DRMA-DAML
  with a CL head. Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  n = $n:
    each: {n: [3, 5, 7]}
    x: $n
    settings: {learner: {module.network.blocks: $n}}

columns:
  Set $set $background:
    each: {set: [1, 2], background: [plain, complex]}
    value: val/set${set}_$background
  All: {value: val/success}

reference: n = 5
paper:
  n = 3: {Set 1 plain: 92.45, Set 1 complex: 91.01}
  n = 5: {Set 1 plain: 96.93, Set 1 complex: 94.76, Set 2 complex: 90.25}
  n = 7: {Set 1 plain: 95.21, Set 1 complex: 92.34}
findings:
  - {claim: Five blocks beat three, row: n = 5, column: All, above: n = 3}
  - {claim: Five blocks beat seven, row: n = 5, column: All, above: n = 7}
plot: {y_label: Success, x_label: Blocks}
