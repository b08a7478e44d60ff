title: Noise in the masks
about: >-
  Errors at the end of reaching the bottleneck, failures included, with another procedural object
  in each trial. Simulated, and with the simulator's TRUE MASKS in the segmenter's place. perlin
  warps them, and extra1 to extra3 also add that many artefacts to each live mask.

variables:
  reached_objects: {paper: 50, reduced: 12, smoke: 1}
  reach_timeout_s: {paper: 30, reduced: 30, smoke: 1}
  mask_noise: perfect

steps:
  reaching:
    evaluate:
      policy: [dome, dome_h, servo]
      task: reach
      objects: $reached_objects
      trials: $reached_objects
      distractors: false
      sim.max_yaw_deg: 90
      sim.true_masks: $mask_noise
      timeout_s: $reach_timeout_s
      video: false

cell: {step: reaching, from: trials.jsonl, by: trial, digits: 2}

rows:
  $mask_noise:
    each: {mask_noise: [perfect, perlin, extra1, extra2, extra3]}

columns:
  $aligner, mean position:
    each: {aligner: [dome, dome_h, servo]}
    where: {policy: $aligner}
    value: error_mm
    unit: mm
  $aligner, median angle:
    each: {aligner: [dome, dome_h, servo]}
    where: {policy: $aligner}
    value: error_deg
    statistic: median
    unit: °

reference: perfect
paper:  # its text gives only the two ends of its plot
  perfect: {"dome, mean position": a few mm, "dome, median angle": below 2°}
  extra3: {"dome, mean position": almost 20 cm, "dome, median angle": more than 50°}

findings:
  - {claim: Perfect masks leave a few millimetres, row: perfect, column: "dome, mean position",
     at_most: 5}
  - {claim: Perfect masks leave less than 2°, row: perfect, column: "dome, median angle", at_most: 2}
  - {claim: Artefacts spoil the position more than warps do, row: extra3,
     column: "dome, mean position", above: [perfect, perlin]}
  - {claim: Artefacts spoil the angle, row: extra3, column: "dome, median angle", above: perfect}

plot: {log_y: true}
