# The baselines that must first learn, shortened for the reduced studies.
ctf:
  minutes: 4
  steps: 1000
bc:
  steps: 1500
rrl:
  minutes: 4
