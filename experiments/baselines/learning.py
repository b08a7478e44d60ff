"""Lets a baseline learn, in the simulator and on a rig alike, and makes a policy of the result."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import torch

from ...configs.loader import plain
from ...core.errors import ShowonceError
from ...core.provenance import code_version
from ...core.weights_files import weights_file
from ...networks.weights import save_weights
from ...policies.demonstration import Demonstration
from ...policies.policy import Policy
from ...trials.results import Costs
from ..trial_settings import CLONERS, LEARNERS, TrialSettings
from .experience import Experience
from .learner import Given, Learner, Site
from .records import EXPERIENCE, Record, learned_folder, write_record


def _learner(name: str) -> Learner:
    return cast(Learner, import_module(f".{name}", __package__))  # each is slow to import


def require_learnable(shown: Demonstration, names: list[str], label: str, remedy: str) -> None:
    """`remedy` says how to get a showing from the start."""
    for name in names:
        if len(shown.stages) > 1:
            raise ShowonceError(
                f"{label} has {len(shown.stages)} stages, and policy={name} learns a task of one."
            )
        if name in CLONERS and shown.from_start is None:
            raise ShowonceError(
                f"policy={name} clones the whole task from the arm's start, and {label} begins at "
                f"the bottleneck. {remedy}"
            )


def own_settings(name: str, settings: TrialSettings) -> dict[str, Any]:
    """Those of a baseline's groups, by their full keys."""
    groups = {group: plain(asdict(getattr(settings, group))) for group in LEARNERS[name]}
    return {f"{group}.{key}": v for group, values in groups.items() for key, v in values.items()}


def learn(
    name: str,
    shown: Demonstration,
    site: Site,
    settings: TrialSettings,
    out: Path,
    demonstration: str,
    simulated: bool,
) -> Costs:
    """Writes the weights and their record. It goes on from what a stopped attempt has left."""
    folder = learned_folder(out, demonstration, name)
    experience = Experience(folder / EXPERIENCE)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(settings.seed)
    learned = _learner(name).learn(Given(shown, site, settings, experience, settings.seed, device))
    folder.mkdir(parents=True, exist_ok=True)
    save_weights(weights_file(folder, name), name, learned.network, learned.tensors)
    minutes = (
        round(time_s / 60, 3) for time_s in (experience.budget.used_s, experience.training_s)
    )
    costs, given = Costs(int(learned.samples), *minutes), own_settings(name, settings)
    write_record(folder, Record(name, demonstration, simulated, costs, given, code_version()))
    return costs


def learned_policy(
    name: str, shown: Demonstration, settings: TrialSettings, out: Path, demonstration: str
) -> Policy:
    weights = weights_file(learned_folder(out, demonstration, name), name)
    return _learner(name).make_policy(weights, shown, settings)
