# DRMA-DAML++, which the presets already are: both heads learn, and the CL head answers.
module:
  network: {answers: cl}
