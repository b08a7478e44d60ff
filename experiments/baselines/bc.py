"""Behavioural cloning from one demonstration, by the mean squared error."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from ...networks.cloning import CloningNetwork, CloningShape
from ...networks.loading import load_network
from ...policies.baselines.cloning import Cloning
from ...policies.demonstration import Demonstration
from ...policies.policy import Policy
from ..trial_settings import TrialSettings
from .bc_examples import Examples
from .learner import Given, Learned

# Each axis counts by its spread, within bounds: a still axis holds only noise, and a fast one
# still has to be right to a few mm/s.
_LEAST_UNIT, _MOST_UNIT = np.repeat([0.01, 0.02], 3), np.repeat([0.03, 0.15], 3)


def learn(given: Given) -> Learned:
    with given.experience.training():
        network, samples = clone(given)
    return Learned(network.shape, network.state_dict(), samples)


def make_policy(weights: Path, shown: Demonstration, settings: TrialSettings) -> Policy:
    network, _ = load_network(CloningNetwork, CloningShape, "bc", weights)
    return Cloning(network, settings.bc.overtime_s)


def clone(given: Given) -> tuple[CloningNetwork, int]:
    """The trained network, on the CPU, and how many ticks it was trained on."""
    settings, site, rng = given.settings.bc, given.site, np.random.default_rng(given.seed)
    examples = Examples(given.shown, site.limits, site.table_height_m, settings, given.device)
    network = CloningNetwork(examples.shape)
    _, labels = examples.views(np.arange(len(examples)).repeat(50), rng)
    network.twist_unit[:] = torch.from_numpy(labels.std(0).clip(_LEAST_UNIT, _MOST_UNIT))
    network.twist_range[:] = torch.from_numpy(np.array([labels.min(0), labels.max(0)]))
    network.to(given.device)

    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), fused=True)
    for step in range(settings.steps):
        done = (step + 0.5) / settings.steps
        optimiser.param_groups[0]["lr"] = settings.learning_rate * min(20 * done, 1 - done)
        images, progress, twists, choices = examples.batch(settings.batch_size, rng)
        predicted, scores, _ = network(images, progress)
        loss = functional.mse_loss(
            torch.cat([predicted, scores], 1), torch.cat([twists / network.twist_unit, choices], 1)
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
    return network.cpu().eval().requires_grad_(False), len(examples)
