title: What each method needs after its demonstration (Table II)
about: >-
  Means over the tasks. Collection is in the simulated robot's time, and training in this
  computer's. The reduced scale gives ctf and rrl less than the paper's 40 minutes.
include: [_trials.yaml]

cell: {from: summary.json, exact: true}

rows:
  $learner:
    each: {learner: [ctf, bc, rrl]}
    step: learners
    where: {policy: $learner}
  $aligner:
    each: {aligner: [dome_h, dome, servo]}
    step: aligners
    where: {policy: $aligner}

columns:
  Training time: {value: training_min, unit: min, digits: 2}
  Training samples: {value: samples, digits: 0}
  Collection time: {value: collection_min, unit: min, digits: 2}

paper:
  ctf: {Training time: 18.53, Training samples: 12723, Collection time: 40.0}
  bc: {Training time: 0.49, Training samples: 288, Collection time: 0.0}
  rrl: {Training time: 4.67, Training samples: 9755, Collection time: 35.33}
  dome_h: {Training time: 0.0, Training samples: 0, Collection time: 0.0}
  dome: {Training time: 0.0, Training samples: 0, Collection time: 0.0}

findings:
  - {claim: Only the baselines must train after the demonstration, row: dome,
     column: Training time, below: [ctf, bc, rrl]}
  - {claim: CTF trains for longest, row: ctf, column: Training time, above: [bc, rrl]}
