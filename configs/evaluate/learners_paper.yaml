# The baselines that must first learn, with the 40 minutes of interaction that DOME's paper allows.
ctf:
  minutes: 40
rrl:
  minutes: 40
