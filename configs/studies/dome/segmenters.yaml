title: FiLM, Concatenation and Tiling (DOME, Table III)
about: >-
  IoU of the network's own target map, at its resolution, given the whole reference photo and no
  mask. Real photos are averaged per object. Those without distractors are an object's other
  reference photos. "Ignoring the reference" is the IoU of marking every object that the network
  finds, in the photos with distractors. The paper's figures are from its own, different photos.
include: [_segmenters.yaml]

cell:
  {step: on_photos, from: predictions/predictions.jsonl, value: target_iou, by: object,
   where: {present: true}, digits: 2}

rows:
  FiLM: {with: {conditioning: film}}
  Concatenation: {with: {conditioning: concatenation}}
  Tiling: {with: {conditioning: tiling}}

columns:
  Without distractors: {where: {distractors: false}}
  With distractors: {where: {distractors: true}}
  All photos: {}
  Ignoring the reference: {value: unconditioned_iou, where: {distractors: true}}
  Rendered: {step: on_renders, by: sample}
  Rendered, ignoring the reference: {step: on_renders, by: sample, value: unconditioned_iou}

reference: FiLM
paper:
  FiLM: {Without distractors: 0.91, With distractors: 0.84, All photos: 0.86}
  Concatenation: {Without distractors: 0.90, With distractors: 0.83, All photos: 0.85}
  Tiling: {Without distractors: 0.90, With distractors: 0.82, All photos: 0.84}
findings:
  - {claim: The three perform similarly, row: FiLM, column: All photos,
     about: [Concatenation, Tiling], within: 0.05}
  - {claim: FiLM is ahead, row: FiLM, column: All photos, above: [Concatenation, Tiling]}
  - {claim: Distractors lower the IoU, row: FiLM, column: With distractors,
     below: {column: Without distractors}}
plot: {y_label: IoU, columns: [Without distractors, With distractors, Ignoring the reference, Rendered]}
