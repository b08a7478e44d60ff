title: Guesses
about: Samples that are guessed right.

inputs:
  model: {about: the model's file}
  data: {about: a data set with 20 validation samples}

variables:
  seeds: {reduced: 2, smoke: 1}
  skills: [2, 6]

steps:
  network:
    train:
      {model: $model, data: $data, module.network.luck: $seed, loader.batch_size: 4,
       loader.workers: 0, trainer.max_steps: 3}
  score:
    evaluate:
      {model: $model, weights: $network, data: $data, module.skill: $skill, loader.workers: 0}

cell: {step: score}

rows:
  skill $skill: {each: {skill: $skills}, x: $skill}

columns:
  Share: {value: val/share, times: 100, unit: "%"}
  First seed: {with: {seeds: 1}, from: predictions/predictions.jsonl, value: right}

reference: skill 2
paper:
  skill 6: {Share: 71.5}
findings:
  - {claim: Skill helps, row: skill 6, column: First seed, above: skill 2}
  - {claim: Little skill is enough, row: skill 2, column: First seed, at_least: 50}
  - {claim: Skill helps with any seed, row: skill 6, column: Share, above: skill 2}
plot: {x_label: Skill}
