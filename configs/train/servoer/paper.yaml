# DOME's servoer: from scratch at 64x64, one example from each of 80,000 scenes.
module: {examples_per_scene: 1, network: {width: 32}, optimiser: {learning_rate: 0.001}}
loader: {batch_size: 64, workers: 8}
trainer: {max_epochs: 50, gradient_clip_val: 2.0}
