# DRMA-DAML++, trained on RDAML's mixed demonstrations.
module:
  examples: {humans: 1, robots: 1, domain_weights: random}
