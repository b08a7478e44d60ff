"""An episode of residual learning: how it explores, what it records, and what it earns."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from ...core.arrays import Array, Image
from ...networks.cloning import RESIDUAL_AXES, ResidualNetwork
from ...policies.baselines.cloning import Residual
from ...policies.policy import Action, Outcome
from .experience import Episode

_NOISE_MEMORY = 0.7  # per tick: white noise would cancel before the camera saw it


def image_distance(frame: Image, goal: Image) -> float:
    """The L1 distance per pixel and channel, from 0 to 1. The reward is its negative."""
    return float(np.abs(frame.astype(np.int16) - goal).mean() / 255)


class Explorer(Residual):
    """The residual policy with noise on its output. It keeps each tick for TD3."""

    def __init__(
        self, network: ResidualNetwork, overtime_s: float, goal: Image, noise: float, rng: Generator
    ) -> None:
        self._goal, self._noise, self._rng = goal, noise, rng
        super().__init__(network, overtime_s)

    def reset(self) -> None:
        super().reset()
        self._drift = self._rng.normal(size=len(RESIDUAL_AXES))
        self._ticks: dict[str, list[Array | float]] = {"states": [], "shares": [], "distances": []}

    def episode(self, ending: Action) -> Episode:
        ticks = {name: np.array(rows, np.float32) for name, rows in self._ticks.items()}
        return ticks | {
            "stopped": np.array([ending.outcome in (Outcome.FAULT, Outcome.ABORTED)]),
            "cut_short": np.array([ending.outcome == Outcome.TIMEOUT]),
        }

    def _shares(self, frame: Image, state: torch.Tensor) -> Array:
        fresh = np.sqrt(1 - _NOISE_MEMORY**2) * self._rng.normal(size=len(self._drift))
        self._drift = _NOISE_MEMORY * self._drift + fresh
        shares = (super()._shares(frame, state) + self._noise * self._drift).clip(-1, 1)
        self._ticks["states"].append(state.numpy())
        self._ticks["shares"].append(shares)
        self._ticks["distances"].append(image_distance(frame, self._goal))
        return np.asarray(shares)


@dataclass(frozen=True, eq=False)
class Reward:
    """Minus the distance from the demonstration's last image, shifted and scaled for the critic.

    The shift is the demonstration's own reward at that tick. No action changes it, so it changes
    no policy's rank.
    """

    shown: Array  # the distance at each tick of a whole run, had it gone as demonstrated

    def of(self, episode: Episode) -> Array:
        """For each tick after the first, and after a stop for those that it left out.

        Every reward is negative, so a crash would otherwise pay: it ends the episode.
        """
        distances = episode["distances"]
        if episode["stopped"][0]:
            worst = max(self.shown.max(), distances.max(initial=0))
            left_out = max(1, len(self.shown) - len(distances))
            distances = np.append(distances, np.full(left_out, worst))
        shown = self.shown[np.arange(len(distances)).clip(max=len(self.shown) - 1)]
        return np.asarray((shown - distances)[1:] / max(self.shown.max(), 0.01))
