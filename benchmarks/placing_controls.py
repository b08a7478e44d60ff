"""Checks that the demonstration, and nothing else, decides where the object goes.

    python benchmarks/placing_controls.py [textures=DIR] [meshes=DIR]

Each table is rendered once. It is shown to the network with no adaptation, and then after the
demonstration of another task, whose bin is one of this table's distractors.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from showonce import Placer
from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.configs.models.meta import MetaSettings
from showonce.core.episodes import KEYFRAMES, TARGET
from showonce.datagen.assets import assets_by_split
from showonce.datagen.episodes.cast import rendered
from showonce.datagen.episodes.demonstrations import MIN_VISIBLE
from showonce.datagen.episodes.tasks import TaskPlan
from showonce.datagen.settings import EpisodeSettings
from showonce.networks.loading import load_network
from showonce.networks.meta.goals import goals_of
from showonce.networks.meta.network import MetaNetwork
from showonce.sim.scene_renderer import MujocoRenderer


@dataclass
class Settings:
    count: int = 1000
    seed: int = 2000
    weights: Path | None = None
    textures: Path | None = None
    meshes: Path | None = None
    threads: int = 1


def unadapted_pixel(network, image):
    with torch.no_grad():
        seen = network.look(torch.from_numpy(image)[None, None])
        goals = goals_of(network.answer(network.unadapted(1), seen), network.settings)
    return goals.points[0, 0].numpy() * image.shape[1::-1] - 0.5


def trial(plan, renderer, network, weights, rng):
    cast, query = plan.cast, plan.episodes[1]  # the robot's
    bins = {t.identity: t for t in query.things if t.is_bin and t.visible >= MIN_VISIBLE}
    if len(bins) < 2:
        return None
    other = rng.choice([identity for identity in bins if identity != TARGET])
    cast.bins[TARGET], cast.bins[other] = cast.bins[other], cast.bins[TARGET]
    shown, table = rendered([cast.episode("human"), query], renderer)
    image = table.image(0)
    pixel = Placer([shown.image(index) for index in range(KEYFRAMES)], weights)(image).pixel
    guess_px = unadapted_pixel(network, image)
    return {
        "Chance: one of the table's bins at random": 1 / sum(t.is_bin for t in query.things),
        "No adaptation: in this task's bin": bins[TARGET].contains(guess_px),
        "No adaptation: in any bin": any(t.contains(guess_px) for t in query.things if t.is_bin),
        "Another task's demonstration: in its bin": bool(pixel and bins[other].contains(pixel)),
        "Another task's demonstration: in this task's": bool(
            pixel and bins[TARGET].contains(pixel)
        ),
    }


def main(arguments):
    settings = load_settings(Settings, arguments)
    torch.set_num_threads(settings.threads)
    scenes = EpisodeSettings(
        out=Path(),
        seed=settings.seed,
        humans=1,
        robots=1,
        textures=settings.textures,
        meshes=settings.meshes,
    )
    assets, renderer = assets_by_split(scenes)["val"], MujocoRenderer()
    network, _ = load_network(MetaNetwork, MetaSettings, "meta", settings.weights)
    rng, results = np.random.default_rng(settings.seed), []
    for index in trange(settings.count, disable=None):
        plan = TaskPlan(scenes, assets, f"val-{index}")
        if result := trial(plan, renderer, network, settings.weights, rng):
            results.append(result)
    print(f"| Of {len(results)} simulated tables | Share |\n| --- | --- |")
    for row in results[0]:
        print(f"| {row} | {np.mean([result[row] for result in results]):.1%} |")


if __name__ == "__main__":
    sys.exit(run(main))
