# Given after another baseline, this adds DRMA-DAML++'s CL head to it.
module:
  network: {answers: cl}
  losses: {cl: 1}
