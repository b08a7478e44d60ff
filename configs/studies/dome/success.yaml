title: DOME against its baselines (Table I)
about: >-
  Simulated trials that succeed, from one demonstration of each task. The paper's figures are from
  hardware, and its Write and Pick are our draw and grasp. servo is our own policy.
include: [_trials.yaml]

cell: {from: trials.jsonl, value: success, by: [task, trial]}

rows:
  $aligner:
    each: {aligner: [servo, dome, dome_h]}
    step: aligners
    where: {policy: $aligner}
  $learner:
    each: {learner: [ctf, bc, rrl]}
    step: learners
    where: {policy: $learner}
  $aligner with distractors:
    each: {aligner: [servo, dome, dome_h]}
    step: aligners
    settings: {aligners: {distractors: true}}
    where: {policy: $aligner}
  $learner with distractors:
    each: {learner: [ctf, bc, rrl]}
    step: learners_with_distractors
    where: {policy: $learner}

columns:
  $task:
    each: {task: $wrist_tasks}
    where: {task: $task}
  All: {}

paper:
  dome: {hammer: 100, lift_drop: 100, scoop: 93.3, draw: 100, insert: 100, grasp: 100, place: 100}
  dome_h:
    {hammer: 100, lift_drop: 100, scoop: 93.3, draw: 93.3, insert: 93.3, grasp: 100, place: 100}
  ctf: {hammer: 73.3, lift_drop: 6.7, scoop: 100, draw: 100, insert: 46.7, grasp: 100, place: 100}
  bc: {hammer: 0, lift_drop: 0, scoop: 0, draw: 0, insert: 0, grasp: 0, place: 0}
  rrl: {hammer: 0, lift_drop: 0, scoop: 0, draw: 0, insert: 0, grasp: 0, place: 0}
  dome with distractors:
    {hammer: 100, lift_drop: 93.3, scoop: 93.3, draw: 100, insert: 86.7, grasp: 100, place: 100}
  dome_h with distractors:
    {hammer: 100, lift_drop: 93.3, scoop: 80, draw: 80, insert: 93.3, grasp: 100, place: 100}
  ctf with distractors:
    {hammer: 60, lift_drop: 0, scoop: 20, draw: 93.3, insert: 6.7, grasp: 13.3, place: 0}
  bc with distractors: {hammer: 0, lift_drop: 0, scoop: 0, draw: 0, insert: 0, grasp: 0, place: 0}
  rrl with distractors: {hammer: 0, lift_drop: 0, scoop: 0, draw: 0, insert: 0, grasp: 0, place: 0}

findings:
  - {claim: DOME nearly always succeeds, row: dome, column: All, at_least: 90}
  - {claim: DOME is robust to distractors, row: dome with distractors, column: All,
     about: dome, within: 10}
  - {claim: Hand-crafted servoing does nearly as well as learned, row: dome_h, column: All,
     about: dome, within: 10}
  - {claim: DOME beats the baselines that must learn, row: dome, column: All, above: [ctf, bc, rrl]}
  - {claim: CTF succeeds in most trials without distractors, row: ctf, column: All, at_least: 50}
  - {claim: Distractors hurt CTF, row: ctf with distractors, column: All, below: ctf}
  - {claim: BC fails, row: bc, column: All, at_most: 10}
  - {claim: RRL fails, row: rrl, column: All, at_most: 10}

plot: {y_label: Success}
