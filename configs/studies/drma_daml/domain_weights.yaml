title: Fixed against random domain weights (Table 4)
about: >-
  Goals in the right bin, on rendered tasks, by who demonstrates. The inner loss of training is
  a L(person) + b L(robot), with a and b at a half each, or random. The first three rows are
  DRMA-DAML++. Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  People alone: {with: {variant: drma_daml_plus}}
  Fixed weights:
    with: {variant: mixed_domains}
    settings: {learner: {module.examples.domain_weights: fixed}}
  Random weights: {with: {variant: mixed_domains}}
  RDAML: {with: {variant: rdaml, channels: $daml_channels}}
  RDAML + CL: {with: {variant: rdaml, added: cl_head, channels: $daml_channels}}

columns:
  Person (set 2): {value: val/set2}
  Robot (set 3): {value: val/set3}
  Mean: {value: val/set2_and_3}

reference: Random weights
paper:
  Random weights: {Mean: 95.00}
  RDAML: {Mean: 18.71% less}
findings:
  - {claim: Random weights beat fixed ones, row: Random weights, column: Mean, above: Fixed weights}
  - {claim: DRMA-DAML++ beats RDAML, row: Random weights, column: Mean, above: RDAML}
  - {claim: It beats RDAML with the same head, row: Random weights, column: Mean, above: RDAML + CL}
  - claim: Training on both domains helps with a robot's demonstration
    row: Random weights
    column: Robot (set 3)
    above: People alone
  - claim: It costs something with a person's
    row: Random weights
    column: Person (set 2)
    below: People alone
