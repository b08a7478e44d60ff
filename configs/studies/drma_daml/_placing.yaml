# The data, the training and the scoring that all of DRMA-DAML's studies share.
variables:
  seeds: {paper: 5, reduced: 3, smoke: 1}
  recipe: {paper: paper, reduced: reduced, smoke: reduced}
  meta_steps: {paper: 30000, reduced: 400, smoke: 2}
  training_tasks: {paper: 1940, reduced: 2000, smoke: 8}
  test_tasks: {paper: 3200, reduced: 300, smoke: 4}
  demonstrations: {paper: 5, reduced: 2, smoke: 2}  # of each kind, in a training task
  picture_width_px: {paper: 256, reduced: 128, smoke: 128}
  picture_height_px: {paper: 192, reduced: 96, smoke: 96}
  variant: drma_daml_plus
  added: $variant  # or cl_head
  channels: 32
  # The focus is as wide as the network, so with a focus all variants are equally wide.
  daml_channels: {paper: 64, reduced: 32, smoke: 32}

inputs:
  textures: {about: a folder of photos of surfaces, default: null}

steps:
  training_set:
    generate:
      {kind: episodes, renderer: mujoco, count: $training_tasks, val_fraction: 0.01,
       humans: $demonstrations, robots: $demonstrations, textures: $textures,
       width_px: $picture_width_px, height_px: $picture_height_px}
  # Bins, objects and backgrounds that neither training nor validation has.
  test_set:
    generate:
      {kind: episodes, renderer: mujoco, count: $test_tasks, val_fraction: 1, seed: 1000,
       humans: 1, robots: 3, textures: $textures,
       width_px: $picture_width_px, height_px: $picture_height_px}
  # The last step's weights are scored. Validation has robots' demonstrations, so choosing by it
  # would favour them in a model that is to know only people's.
  learner:
    train:
      model: meta
      preset: $recipe
      config: [configs/train/meta/baselines/$variant.yaml, configs/train/meta/baselines/$added.yaml]
      data: $training_set
      seed: $seed
      module.network.width: $channels
      trainer.max_steps: $meta_steps
      trainer.val_check_interval: $meta_steps
  # As in the paper, a model always gives a point.
  placing:
    evaluate:
      {model: meta, weights: $learner, data: $test_set, predictions: false,
       module.scoring.refusals: false}
