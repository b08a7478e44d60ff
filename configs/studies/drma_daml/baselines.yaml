title: DRMA-DAML against its baselines (Tables 1 and 2)
about: >-
  Goals in the right bin, on rendered tasks. A person demonstrates in sets 1 and 2, and a robot in
  set 3. Sets 2 and 3 add noise, colour changes and crops. All but RDAML learn from people alone.
  The first five rows answer with the FCL head, and the others with the CL head, which we add to DAML.
  The paper's DRMA-DAML figures are from a CL head.
  Reduced, every model has the same aids, which the paper's have not: see docs/meta.md.
include: [_placing.yaml]
cell: {step: placing, times: 100, unit: "%"}

rows:
  DAML: {with: {variant: daml5, channels: $daml_channels}}
  TaR-MIL: {with: {variant: tar_mil, channels: $daml_channels}}
  RDAML: {with: {variant: rdaml, channels: $daml_channels}}
  MLMA-DAML: {with: {variant: mlma_daml}}
  DRMA-DAML: {with: {variant: drma_daml}}
  DAML + CL: {with: {variant: daml5, added: cl_head, channels: $daml_channels}}
  DAML + CL, 12 layers: {with: {variant: daml12, added: cl_head, channels: $daml_channels}}
  DAML + CL, 18 layers: {with: {variant: daml18, added: cl_head, channels: $daml_channels}}
  RDAML + CL: {with: {variant: rdaml, added: cl_head, channels: $daml_channels}}
  MLMA-DAML++: {with: {variant: mlma_daml_plus}}
  DRMA-DAML++: {with: {variant: drma_daml_plus}}

columns:
  Set $set $background:
    each: {set: [1, 2, 3], background: [plain, complex]}
    value: val/set${set}_$background
  All: {value: val/success}

reference: DRMA-DAML++
paper:
  MLMA-DAML: {Set 1 complex: 76.27 (named MAML-DAML)}
  DRMA-DAML: {Set 1 plain: 96.93, Set 1 complex: 94.76, Set 2 complex: 90.25}
  DRMA-DAML++: {Set 1 complex: 95.34, Set 2 complex: 90.34}
findings:
  - {claim: DRMA-DAML beats DAML, row: DRMA-DAML, column: All, above: DAML}
  - {claim: DRMA-DAML beats TaR-MIL, row: DRMA-DAML, column: All, above: TaR-MIL}
  - {claim: DRMA-DAML beats MLMA-DAML, row: DRMA-DAML, column: All, above: MLMA-DAML}
  - {claim: DRMA-DAML++ beats DAML with the same head, row: DRMA-DAML++, column: All,
     above: DAML + CL}
  - {claim: DRMA-DAML++ beats MLMA-DAML++, row: DRMA-DAML++, column: All, above: MLMA-DAML++}
  - {claim: MLMA-DAML++ beats MLMA-DAML, row: MLMA-DAML++, column: All, above: MLMA-DAML}
  - claim: A deeper DAML is worse
    row: DAML + CL
    column: All
    above: ["DAML + CL, 12 layers", "DAML + CL, 18 layers"]
  - claim: Complex backgrounds are harder than plain ones
    row: DRMA-DAML++
    column: Set 1 complex
    below: {column: Set 1 plain}
plot: {y_label: Success, columns: [Set 1 plain, Set 1 complex, Set 2 plain, Set 2 complex, Set 3 plain, Set 3 complex]}
