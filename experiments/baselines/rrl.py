"""Residual reinforcement learning: TD3 learns a correction to the cloned policy, by practice."""

from pathlib import Path

import numpy as np
import torch

from ...core.images import resize
from ...networks.cloning import CloningNetwork, CloningShape, ResidualNetwork, ResidualShape
from ...networks.loading import load_network
from ...networks.weights import save_weights
from ...policies.baselines.cloning import Residual
from ...policies.demonstration import Demonstration
from ...policies.policy import Policy
from ...robot.robot import PERIOD_S
from ..trial_settings import TrialSettings
from .bc import clone
from .bc_examples import ticks_of
from .experience import Episode, Experience
from .learner import Given, Learned
from .rrl_episodes import Explorer, Reward, image_distance
from .rrl_td3 import ResidualTrainer

_CHECK_EVERY = 4  # episodes, one of which has no noise and so scores the actor
_ACTOR = "actor."


def learn(given: Given) -> Learned:
    return improve(_cloned(given), given)


def make_policy(weights: Path, shown: Demonstration, settings: TrialSettings) -> Policy:
    network, _ = load_network(ResidualNetwork, ResidualShape, "rrl", weights)
    return Residual(network, settings.bc.overtime_s)


def improve(cloning: CloningNetwork, given: Given) -> Learned:
    """Practises until the time is up. It trains between episodes, with the arm at rest."""
    settings, experience, shape = given.settings.rrl, given.experience, cloning.shape
    overtime_s = given.settings.bc.overtime_s
    torch.manual_seed(given.seed)
    bounds = [*[settings.speed_m_s] * 3, settings.turn_rad_s]
    network = ResidualNetwork(ResidualShape(shape, bounds)).eval().requires_grad_(False)
    network.cloning.load_state_dict(cloning.state_dict())

    images = ticks_of(given.shown, given.site.limits).images
    frames = [resize(image, shape.width_px, shape.height_px) for image in images]
    frames += frames[-1:] * round(overtime_s / PERIOD_S)
    reward = Reward(np.array([image_distance(frame, frames[-1]) for frame in frames]))
    trainer = ResidualTrainer(network.actor, settings, given.seed, given.device)
    for episode in experience:  # from before a stop; their training has been counted once
        trainer.learn_from(episode, reward.of(episode))

    with given.practice(settings.minutes, shape.width_px) as practice:
        while len(experience) < (settings.episodes or np.inf):
            experience.budget.total_s = 60 * settings.minutes - experience.training_s
            if practice.left_s:
                practice.reset()
            if not practice.left_s:  # the way back may have taken the last of it
                break
            is_check = len(experience) % _CHECK_EVERY == 0
            rng = np.random.default_rng([given.seed, len(experience)])
            noise = 0 if is_check else settings.noise
            explorer = Explorer(network, overtime_s, frames[-1], noise, rng)
            episode = dict(explorer.episode(practice.run(explorer)))
            if is_check:
                actor = network.actor.state_dict(prefix=_ACTOR)
                episode |= {name: tensor.numpy().copy() for name, tensor in actor.items()}
            with experience.training():
                trainer.learn_from(episode, reward.of(episode))
            experience.add(episode)
    tensors = network.state_dict() | _best_actor(experience, reward)
    return Learned(network.shape, tensors, trainer.samples)


def _cloned(given: Given) -> CloningNetwork:
    """It is kept with the episodes, whose states mean nothing to another network."""
    file = given.experience.folder / "bc.safetensors"
    if not len(given.experience):
        network, _ = clone(given)
        file.parent.mkdir(parents=True, exist_ok=True)
        save_weights(file, "bc", network.shape, network.state_dict())
        return network
    return load_network(CloningNetwork, CloningShape, "bc", file)[0]


def _best_actor(experience: Experience, reward: Reward) -> dict[str, torch.Tensor]:
    """TD3 does not improve steadily. The first candidate is the cloned policy with no residual."""

    def score(episode: Episode) -> tuple[bool, float]:
        is_whole = not (episode["stopped"][0] or episode["cut_short"][0])
        return is_whole, float(reward.of(episode).sum())

    checks = (episode for index, episode in enumerate(experience) if index % _CHECK_EVERY == 0)
    best: Episode = max(checks, key=score, default={})
    return {name: torch.tensor(array) for name, array in best.items() if name.startswith(_ACTOR)}
