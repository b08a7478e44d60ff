title: The segmenter's data set size (DOME, Fig. 6)
about: >-
  IoU of the network's own target map, given no mask. A scene has four images, each data set is the
  start of the next, and all runs take the same steps. Our copy of the paper lacks the figure, so only
  its value for 160,000 images, on its own photos, is shown.
include: [_segmenters.yaml]

variables:
  fewest_scenes: {paper: 250, reduced: 12, smoke: 2}
  sizes:
    paper: [250, 1250, 2500, 5000, 10000, 20000, 40000]
    reduced: [12, 48, 192, 384]
    smoke: [2, 4]

cell:
  {step: on_photos, from: predictions/predictions.jsonl, value: target_iou, by: object,
   where: {present: true}, digits: 2}

rows:
  FiLM, $scenes scenes:
    {each: {scenes: $sizes}, x: $scenes, series: FiLM, with: {conditioning: film}}
  Concatenation, $scenes scenes:
    {each: {scenes: $sizes}, x: $scenes, series: Concatenation, with: {conditioning: concatenation}}
  Tiling, $scenes scenes:
    {each: {scenes: $sizes}, x: $scenes, series: Tiling, with: {conditioning: tiling}}

columns:
  Real photos: {}
  Rendered: {step: on_renders, by: sample}

paper:
  FiLM, $all_scenes scenes: {Real photos: 0.86}
  Concatenation, $all_scenes scenes: {Real photos: 0.85}
  Tiling, $all_scenes scenes: {Real photos: 0.84}
findings:
  - {claim: FiLM gains from more data, row: "FiLM, $all_scenes scenes", column: Real photos,
     above: "FiLM, $fewest_scenes scenes"}
  - {claim: Concatenation gains from more data, row: "Concatenation, $all_scenes scenes",
     column: Real photos, above: "Concatenation, $fewest_scenes scenes"}
  - {claim: Tiling gains from more data, row: "Tiling, $all_scenes scenes", column: Real photos,
     above: "Tiling, $fewest_scenes scenes"}
  - {claim: Concatenation is best with the least data, row: "Concatenation, $fewest_scenes scenes",
     column: Real photos, above: ["FiLM, $fewest_scenes scenes", "Tiling, $fewest_scenes scenes"]}
plot: {y_label: IoU, x_label: Training scenes, log_x: true}
