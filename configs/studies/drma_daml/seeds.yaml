title: Means, spread and t-tests over seeds (Figure 8 and Table 5)
about: >-
  Goals in the right bin, on rendered tasks, as the mean of all seeds. The paper's other tables give
  its best seed. It finds DRMA-DAML 6.48% better than MLMA-DAML on average, with every p below 0.05.
  Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  MLMA-DAML: {with: {variant: mlma_daml}}
  DRMA-DAML: {with: {variant: drma_daml}}
  MLMA-DAML++: {with: {variant: mlma_daml_plus}}
  DRMA-DAML++: {with: {variant: drma_daml_plus}}

columns:
  Set $set: {each: {set: [1, 2, 3]}, value: val/set$set}
  All: {value: val/success}

reference: MLMA-DAML++
findings:
  - {claim: DRMA-DAML is significantly better on set 1, row: DRMA-DAML, column: Set 1, above: MLMA-DAML}
  - {claim: DRMA-DAML is significantly better on set 2, row: DRMA-DAML, column: Set 2, above: MLMA-DAML}
  - {claim: DRMA-DAML is significantly better on set 3, row: DRMA-DAML, column: Set 3, above: MLMA-DAML}
  - {claim: DRMA-DAML++ is significantly better, row: DRMA-DAML++, column: All, above: MLMA-DAML++}
