title: Trained on people, shown by a robot (Table 3)
about: >-
  Goals in the right bin, on rendered tasks, by who demonstrates. These models saw no robot's
  demonstration in training. Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  DAML: {with: {variant: daml5, channels: $daml_channels}}
  TaR-MIL: {with: {variant: tar_mil, channels: $daml_channels}}
  MLMA-DAML: {with: {variant: mlma_daml}}
  DAML + CL: {with: {variant: daml5, added: cl_head, channels: $daml_channels}}
  MLMA-DAML++: {with: {variant: mlma_daml_plus}}
  DRMA-DAML: {with: {variant: drma_daml}}
  DRMA-DAML++: {with: {variant: drma_daml_plus}}

columns:
  Person (set 2): {value: val/set2}
  Robot (set 3): {value: val/set3}

reference: DRMA-DAML++
findings:
  - claim: A robot's demonstration works less well than a person's
    row: DRMA-DAML++
    column: Robot (set 3)
    below: {column: Person (set 2)}
  - claim: DRMA-DAML follows a robot better than DAML and MLMA-DAML do
    row: DRMA-DAML
    column: Robot (set 3)
    above: [DAML, MLMA-DAML]
  - claim: DRMA-DAML++ follows a robot better than MLMA-DAML++ does
    row: DRMA-DAML++
    column: Robot (set 3)
    above: MLMA-DAML++
