# What the studies share. As in the paper, five objects stand on a table, and one is moved twice.
# The paper's scale trains on 96 clips of 20 s with appearance features, and tests on 24. The reduced
# one trains on scripted tracks of procedural objects, and tests on 24 clips at their natural pace.
# Every network keeps its last weights, so no score chooses anything.
inputs:
  objects: {about: "a folder of meshes, such as the paper's five YCB objects", default: null}

variables:
  seeds: {paper: 5, reduced: 5, smoke: 1}
  clip_renderer: {paper: blender, reduced: mujoco, smoke: mujoco}
  clip_duration_s: {paper: 20, reduced: 0, smoke: 0}
  clip_width_px: {paper: 640, reduced: 640, smoke: 320}
  clip_height_px: {paper: 480, reduced: 480, smoke: 240}
  test_count: {paper: 24, reduced: 24, smoke: 2}
  filmed_count: {paper: 100, reduced: 1, smoke: 1}
  filmed_val_fraction: {paper: 0.04, reduced: 1, smoke: 1}
  scripted_count: {paper: 0, reduced: 500, smoke: 4}
  action_features: {paper: kinetics, reduced: tracks, smoke: tracks}
  action_preset: {paper: paper, reduced: cpu, smoke: smoke}
  action_steps: {paper: 30000, reduced: 500, smoke: 2}
  boundary_alignment: false
  temporal_smoothness: false
  diffusion_steps: 100

steps:
  training_clips:
    generate:
      kind: videos
      scenes: paper
      meshes: $objects
      renderer: $clip_renderer
      width_px: $clip_width_px
      height_px: $clip_height_px
      min_duration_s: $clip_duration_s
      cut_share: 0
      count: $filmed_count
      val_fraction: $filmed_val_fraction
      synthetic: $scripted_count
      features: $action_features
  test_clips:
    generate:
      kind: videos
      scenes: paper
      meshes: $objects
      renderer: $clip_renderer
      width_px: $clip_width_px
      height_px: $clip_height_px
      min_duration_s: $clip_duration_s
      cut_share: 0
      count: $test_count
      seed: 8
      features: none
  shipped_plans:
    evaluate: {clips: $test_clips}
  action_model:
    train:
      model: actions
      preset: $action_preset
      data: $training_clips
      seed: $seed
      module.losses.boundary_alignment: $boundary_alignment
      module.losses.temporal_smoothness: $temporal_smoothness
      trainer.max_steps: $action_steps
      trainer.val_check_interval: $action_steps
  plans:
    evaluate:
      clips: $test_clips
      reuse: $shipped_plans
      weights: $action_model
      plan.steps: $diffusion_steps
