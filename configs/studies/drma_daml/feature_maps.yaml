title: Shallow and deep feature maps (Figure 9)
about: >-
  DRMA-DAML++'s goals in the right bin, on rendered tasks, from each head's term of the fusion alone.
  Head 1 is the shallowest. A picture has the keyframes, then the query with its heat maps before
  and after adaptation, then a row for each head: its features' three main components as colours,
  where they stand out, and its own heat map.
include: [_placing.yaml]
cell:
  step: placing
  settings: {placing: {module.scoring.feature_maps: true}}
  times: 100
  unit: "%"

rows:
  Head $head: {each: {head: [1, 2, 3, 4, 5]}, value: val/head$head}
  Fused: {value: val/success}

columns:
  All: {}

reference: Fused
findings:
  - claim: Shallow and deep features together beat either alone
    row: Fused
    above: [Head 1, Head 5]
pictures:
  Feature maps:
    step: placing
    settings: {placing: {module.scoring.feature_maps: true}}
    files: pictures/0[0-3].png
