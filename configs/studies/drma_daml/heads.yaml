title: The FCL head against the CL head
about: >-
  Goals in the right bin, on rendered tasks. The first two rows are the two heads of the same
  weights. The paper does not say which model its figures for set 2 are from.
  Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  DRMA-DAML++ (CL): {with: {variant: drma_daml_plus}}
  DRMA-DAML++ (FCL): {settings: {placing: {module.scoring.head: fcl}}}
  DRMA-DAML (FCL): {with: {variant: drma_daml}}

columns:
  Set $set $background:
    each: {set: [1, 2], background: [plain, complex]}
    value: val/set${set}_$background
  All: {value: val/success}

reference: DRMA-DAML++ (CL)
paper:
  DRMA-DAML++ (CL): {Set 1 complex: 95.34, Set 2 complex: 90.34}
  DRMA-DAML++ (FCL): {Set 1 complex: 94.12, Set 2 complex: 89.01}
  DRMA-DAML (FCL): {Set 1 complex: 94.09}
findings:
  - claim: The CL head is the better on complex backgrounds
    row: DRMA-DAML++ (CL)
    column: Set 1 complex
    above: DRMA-DAML++ (FCL)
  - claim: It is also the better on noisy pictures of them
    row: DRMA-DAML++ (CL)
    column: Set 2 complex
    above: DRMA-DAML++ (FCL)
