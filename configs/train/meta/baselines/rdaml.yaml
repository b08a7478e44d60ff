# RDAML: DAML, with a person's and a robot's demonstration in each inner loss, at random weights.
module:
  network:
    {blocks: 5, width: 64, kernel_sizes: [3], plain_layers: true, deformable: false,
     multi_head: false, kernel_attention: false, fusion: false, answers: fcl}
  examples: {humans: 1, robots: 1, domain_weights: random}
  losses: {cl: 0}
