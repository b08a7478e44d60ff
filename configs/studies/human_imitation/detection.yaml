title: Detection and classification (human imitation)
about: >-
  OWL-ViT on random frames of simulated clips, keeping its five best boxes that are not of a person.
  An object is detected if a box has an IoU of 0.5 with it, hidden or not, and classified if that
  box's prompt also names it. Intervals are over clips. The paper ran ViLD on 500 real frames, and
  names three of its 15 prompts; the others here are ours.
include: [_clips.yaml]

variables:
  frames_per_clip: {paper: 21, reduced: 4, smoke: 1}

steps:
  detections:
    evaluate: {clips: $test_clips, reuse: $shipped_plans, detection.frames: $frames_per_clip}

cell: {step: detections, from: clips.jsonl, by: clip, times: 100, unit: "%", digits: 1}

rows:
  The paper's prompts:
    settings:
      detections:
        detection.prompts: [metal can, cardboard box, red plate, cup, bottle, bag, toy, ball, tool]
        detection.synonyms: ["bowl:red plate"]
  Our prompts: {}

columns:
  Detected: {value: shares.detected}
  Classified: {value: shares.classified}
  False objects a frame: {value: false_objects, times: 1, unit: "", digits: 2}

reference: Our prompts
paper:
  The paper's prompts: {Detected: 87.24, Classified: 50.11, False objects a frame: 0.406}

findings:
  - {claim: Most objects are detected, row: The paper's prompts, column: Detected, at_least: 80}
  - {claim: Detection is better than classification, row: The paper's prompts, column: Detected,
     above: {column: Classified}}
  - {claim: About half are classified rightly, row: The paper's prompts, column: Classified,
     about: 50, within: 15}
