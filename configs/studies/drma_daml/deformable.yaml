title: Deformable against ordinary convolutions
about: >-
  DRMA-DAML++'s goals in the right bin, on rendered tasks. The paper's figures are for DRMA-DAML
  with a CL head. Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  Deformable: {with: {variant: drma_daml_plus}}
  Ordinary: {with: {variant: no_deformable}}

columns:
  Set $set $background:
    each: {set: [1, 2], background: [plain, complex]}
    value: val/set${set}_$background
  All: {value: val/success}

reference: Deformable
paper:
  Deformable: {Set 1 plain: 96.93, Set 1 complex: 94.76, Set 2 complex: 90.25}
  Ordinary: {Set 2 complex: 85.76}
findings:
  - claim: Deformable convolutions help on complex backgrounds
    row: Deformable
    column: Set 2 complex
    above: Ordinary
