"""stable-baselines3's TD3, fed with finished episodes.

Its own `learn` would take gradients within an episode or just after the reset, while a real arm
moves, and would drive the robot from outside the trial loop.
"""

import gymnasium
import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3 import TD3
from stable_baselines3.common.logger import Logger
from torch import nn

from ...core.arrays import Array
from ...networks.cloning import RESIDUAL_AXES, RESIDUAL_WIDTHS, STATE_SIZE
from ...policies.baselines.cloning_settings import RrlSettings
from ...robot.robot import PERIOD_S
from .experience import Episode

_WARM_UP_EPISODES = 4  # an actor that follows an ignorant critic runs into its bounds
_RETURN_TICKS = 3  # a frame is late, so an action shows in the reward only after two ticks
_TARGET_RATE = 0.05


class _Spaces(gymnasium.Env[Array, Array]):
    """TD3 reads its sizes from an environment. This one is never stepped."""

    def __init__(self) -> None:
        self.observation_space = Box(-np.inf, np.inf, (STATE_SIZE,))
        self.action_space = Box(-1, 1, (len(RESIDUAL_AXES),))


class ResidualTrainer:
    """Starts from `actor`, and keeps it up to date."""

    def __init__(
        self, actor: nn.Module, settings: RrlSettings, seed: int, device: torch.device
    ) -> None:
        self._actor, self._settings = actor, settings
        self._episodes, self._owed_updates, self.samples = 0, 0.0, 0
        self._td3 = TD3(
            "MlpPolicy",
            _Spaces(),
            learning_rate=settings.learning_rate,
            buffer_size=round(60 * settings.minutes / PERIOD_S) + 1,
            tau=_TARGET_RATE,
            gamma=settings.discount,
            n_steps=_RETURN_TICKS,
            policy_kwargs={"net_arch": list(RESIDUAL_WIDTHS), "optimizer_kwargs": {"fused": True}},
            seed=seed,
            device=device,
        )
        self._td3.set_logger(Logger(None, []))
        for own in (self._td3.actor, self._td3.actor_target):
            own.mu.load_state_dict(actor.state_dict())

    def learn_from(self, episode: Episode, rewards: Array) -> None:
        """Rewards beyond the episode's last tick are all charged to that tick."""
        states, count = episode["states"], len(episode["states"]) - 1
        assert self._td3.replay_buffer is not None
        for tick in range(count):
            is_last = tick == count - 1
            coming = rewards[tick:] if is_last else rewards[tick : tick + 1]
            self._td3.replay_buffer.add(
                states[tick],
                states[tick + 1],
                episode["shares"][tick],
                np.array(coming @ self._settings.discount ** np.arange(len(coming))),
                np.array(is_last),
                [{"TimeLimit.truncated": is_last and episode["cut_short"][0]}],
            )
            self.samples += 1
            self._owed_updates += self._settings.updates_per_tick
        self._episodes += 1
        if self._episodes >= _WARM_UP_EPISODES and (updates := int(self._owed_updates)):
            self._td3.train(updates, self._settings.batch_size)
            self._owed_updates -= updates
            self._actor.load_state_dict(self._td3.actor.mu.state_dict())
