# What the studies of the segmenter share. As in the paper, each network learns from scratch, sees
# the whole bottleneck picture with no mask, and is scored by its own target map. All take the same
# number of steps and keep their last weights, so no score chooses anything.
inputs:
  photos: {about: "a folder of real photos to score on, with their masks and index.json"}

variables:
  seeds: {paper: 3, reduced: 1, smoke: 1}
  segmenter_steps: {paper: 125000, reduced: 2400, smoke: 2}
  # A scene has four live images. Each count adds the scenes that its val_fraction holds out.
  all_scenes: {paper: 40000, reduced: 384, smoke: 4}
  all_count: {paper: 40400, reduced: 448, smoke: 6}
  all_val_fraction: {paper: 0.0099, reduced: 0.143, smoke: 0.33}
  scenes: $all_scenes
  training_pairs: $pairs
  conditioning: film
  segmenter_preset: {paper: paper, reduced: reduced, smoke: reduced}
  window_width_px: {paper: 85, reduced: 64, smoke: 64}  # 4:3, so that no photo is squeezed

steps:
  pairs:
    generate:
      config: configs/generate/pairs_dome.yaml
      count: $all_count
      val_fraction: $all_val_fraction
  photo_pairs:
    import:
      kind: pairs
      labels: $photos/index.json
      every_reference: true
      val_fraction: 1
      side_px: 128
  segmenter:
    train:
      model: segmenter
      preset: $segmenter_preset
      data: $training_pairs
      seed: $seed
      loader.train_samples: $scenes
      module.network.conditioning: $conditioning
      module.examples_per_scene: 4
      module.window_width_px: $window_width_px
      trainer.max_steps: $segmenter_steps
      trainer.val_check_interval: $segmenter_steps
  on_photos:
    evaluate:
      model: segmenter
      weights: $segmenter
      data: $photo_pairs
      module.fixed_pairs: true
      module.examples_per_scene: 1
  on_renders:
    evaluate: {model: segmenter, weights: $segmenter, data: $pairs, module.fixed_pairs: true}
