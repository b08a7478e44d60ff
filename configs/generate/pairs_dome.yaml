# DOME's scenes for its small networks: the object alone, then four live views among distractors.
kind: pairs
width_px: 96
height_px: 72
live_views: 4
lone_bottleneck: true
shard_size: 64
