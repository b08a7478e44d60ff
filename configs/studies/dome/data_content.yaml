title: The segmenter's data set content (DOME, Fig. 7)
about: >-
  IoU of the network's own target map, given no mask, on real photos and on fully randomised renders.
  Without lights or distractors, training does not add them back as augmentation either. Our copy of
  the paper lacks the figure.
include: [_segmenters.yaml]

variables:
  scenes: {paper: 20000, reduced: 192, smoke: 2}  # half of all, as in the paper
  ablated_count: {paper: 20020, reduced: 194, smoke: 3}  # and the few for validation
  ablated_val_fraction: {paper: 0.001, reduced: 0.01, smoke: 0.33}

steps:
  ablated_pairs:
    generate:
      config: configs/generate/pairs_dome.yaml
      count: $ablated_count
      val_fraction: $ablated_val_fraction

cell:
  {step: on_photos, from: predictions/predictions.jsonl, value: target_iou, by: object,
   where: {present: true}, digits: 2}

rows:
  Fully randomised: {}
  No lights:
    with: {training_pairs: $ablated_pairs}
    settings:
      ablated_pairs: {randomise.lights: false}
      segmenter: {module.augment.lights: false}
  No textures:
    with: {training_pairs: $ablated_pairs}
    settings:
      ablated_pairs: {randomise.textures: false}
  No distractors:
    with: {training_pairs: $ablated_pairs}
    settings:
      ablated_pairs: {randomise.distractors: false}
      segmenter: {module.augment.distractors: false}

columns:
  FiLM: {with: {conditioning: film}}
  Concatenation: {with: {conditioning: concatenation}}
  Tiling: {with: {conditioning: tiling}}
  All three: {over: {conditioning: [film, concatenation, tiling]}}
  All three, with distractors:
    {over: {conditioning: [film, concatenation, tiling]}, where: {distractors: true}}
  All three, rendered:
    {over: {conditioning: [film, concatenation, tiling]}, step: on_renders, by: sample}

reference: Fully randomised
findings:
  - {claim: Random lights are essential, row: No lights, column: All three, below: Fully randomised}
  - {claim: Distractors are essential, row: No distractors, column: All three,
     below: Fully randomised}
  - {claim: Textures matter least, row: No textures, column: All three,
     above: [No lights, No distractors]}
plot: {y_label: IoU, columns: [FiLM, Concatenation, Tiling, "All three, rendered"]}
