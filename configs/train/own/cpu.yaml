# A start for a model of your own.
loader: {batch_size: 16}
trainer: {max_epochs: 10}
