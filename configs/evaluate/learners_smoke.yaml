# Only shows that the baselines which must first learn can run. They learn nothing in this time.
ctf:
  minutes: 0.1
  steps: 2
bc:
  steps: 5
  width_px: 32
rrl:
  episodes: 1
