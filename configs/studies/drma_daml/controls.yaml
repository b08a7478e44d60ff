title: What the models owe to the demonstration
about: >-
  Goals in the right bin, over the three rendered test sets, after the inner step and before it.
  Chance is one of the table's bins at random. The focus, which only the reduced recipe has, should
  find that bin in the demonstration: where it does not, the inner step learns the wrong thing.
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
  Adapted: {value: val/success}
  Not adapted: {value: val/unadapted}
  Chance: {value: val/chance, exact: true}
  Focus: {value: val/focused, scales: [reduced, smoke]}
