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
from torch import Tensor, nn

from ...core.arrays import Array
from ...networks.cloning import RESIDUAL_AXES, RESIDUAL_WIDTHS, STATE_SIZE
from ...policies.baselines.cloning_settings import RrlSettings
from ...robot.robot import PERIOD_S
from .experience import Episode

_WARM_UP_EPISODES = 4  # an actor that follows an ignorant critic runs into its bounds
_RETURN_TICKS = 3  # a frame is late, so an action shows in the reward only after two ticks
_TARGET_RATE = 0.05
_ACTOR_PACE = 0.3  # its learning rate over the critic's
_RESTRAINT = 0.02  # the weight in the actor's loss of its squared output, before the tanh


class _Spaces(gymnasium.Env[Array, Array]):
    """TD3 reads its sizes from an environment. This one is never stepped."""

    def __init__(self) -> None:
        self.observation_space = Box(-np.inf, np.inf, (STATE_SIZE,))
        self.action_space = Box(-1, 1, (len(RESIDUAL_AXES),))


class _SteadyTD3(TD3):
    """The actor learns more slowly than the critic."""

    def _update_learning_rate(self, _optimizers: object) -> None:
        self.actor.optimizer.param_groups[0]["lr"] = _ACTOR_PACE * self.lr_schedule(1)


def _restrain(_layer: nn.Module, _inputs: object, output: Tensor) -> None:
    """Adds the gradient of a penalty on the output, as TD3's own loss takes no further term.

    A young critic's errors would otherwise drive the tanh into saturation, from where no gradient
    brings it back.
    """
    if output.requires_grad:
        pull = 2 * _RESTRAINT * output.detach() / len(output)
        output.register_hook(lambda gradient: gradient + pull)  # type: ignore[no-untyped-call]


class ResidualTrainer:
    """Starts from `actor`, and keeps it up to date."""

    def __init__(
        self, actor: nn.Module, settings: RrlSettings, seed: int, device: torch.device
    ) -> None:
        self._actor, self._settings = actor, settings
        self._episodes, self._owed_updates, self.samples = 0, 0.0, 0
        self._td3 = _SteadyTD3(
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
        self._td3.actor.mu[-2].register_forward_hook(_restrain)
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
