"""The settings of AdamW and its schedule, which all the models share."""

from dataclasses import dataclass


@dataclass
class OptimiserSettings:
    learning_rate: float = 3e-3
    weight_decay: float = 0.02
    warm_up_share: float = 0.03  # of all steps; a cosine decay follows
