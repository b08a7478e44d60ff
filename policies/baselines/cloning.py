"""Behavioural cloning: a network turns each wrist image into a velocity and an opening."""

import numpy as np
import torch

from ...core.arrays import Array, Image
from ...core.images import resize
from ...networks.cloning import RESIDUAL_AXES, CloningNetwork, ResidualNetwork
from ...robot.motion import rotate_twist
from ...robot.robot import PERIOD_S, Observation
from ..policy import Action, Outcome


class Cloning:
    """It cannot tell when it is done, so it ends `overtime_s` after the demonstration did."""

    needs_sight = True
    _phase = "clone"

    def __init__(self, network: CloningNetwork, overtime_s: float) -> None:
        self._network, self._overtime_s = network, overtime_s
        self.reset()

    def reset(self) -> None:
        self._start_s: float | None = None

    @torch.no_grad()
    def step(self, observation: Observation) -> Action:
        if observation.sight is None:
            raise ValueError("A cloned policy needs a frame at each tick.")
        if self._start_s is None:
            self._start_s = observation.time_s
        network, shape = self._network, self._network.shape
        time_s = observation.time_s - self._start_s
        frame = resize(observation.sight.image, shape.width_px, shape.height_px)
        progress = torch.tensor([time_s / shape.duration_s], dtype=torch.float32)
        twists, scores, codes = network(
            torch.from_numpy(frame).permute(2, 0, 1)[None] / 255, progress
        )
        # An unfamiliar image must not give a speed that training never asked for.
        twist = (twists[0] * network.twist_unit).clamp(*network.twist_range)
        state = torch.cat([codes[0], twist / network.twist_unit, progress])
        twist_tool = twist.numpy() + self._correction(frame, state)
        if time_s > shape.duration_s + self._overtime_s - PERIOD_S / 2:
            return Action(phase=self._phase, outcome=Outcome.COMPLETED)
        opening_m = shape.openings_m[int(scores.argmax())]
        return Action(rotate_twist(observation.base_T_tool, twist_tool), opening_m, self._phase)

    def _correction(self, frame: Image, state: torch.Tensor) -> Array:
        return np.zeros(6)


class Residual(Cloning):
    """The cloned policy, with a learned and bounded twist added to its own."""

    def __init__(self, network: ResidualNetwork, overtime_s: float) -> None:
        self._actor, self._bounds = network.actor, np.array(network.shape.bounds)
        super().__init__(network.cloning, overtime_s)

    def _correction(self, frame: Image, state: torch.Tensor) -> Array:
        twist_tool = np.zeros(6)
        twist_tool[list(RESIDUAL_AXES)] = self._bounds * self._shares(frame, state)
        return twist_tool

    def _shares(self, frame: Image, state: torch.Tensor) -> Array:
        """Of the bounds, from -1 to 1."""
        return np.asarray(self._actor(state).numpy())
