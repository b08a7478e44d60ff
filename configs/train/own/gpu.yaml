# A start for a model of your own, on a GPU.
loader: {batch_size: 128, workers: 8}
trainer: {max_epochs: 50}
