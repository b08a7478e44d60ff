"""One module per network: loss, optimiser, metrics and logged pictures."""
