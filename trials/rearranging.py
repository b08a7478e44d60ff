"""The task `rearrange` in simulation: filming a person, and the table that the robot then finds."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.scene import Model
from ..core.video import probe_clip
from ..core.video_truth import CLIP_FILE, TRUTH_FILE, decode_truth, encode_truth
from ..datagen.assets import Assets
from ..datagen.videos.backdrop import random_backdrop
from ..datagen.videos.filming import film
from ..datagen.videos.script import perform
from ..datagen.videos.tables import Prop, Table, WantedMove
from ..datagen.videos.truth import truth_of
from ..robot.rig import Rig, load_rig, save_rig
from ..sim.layout import Layout, Lighting, random_lighting
from ..sim.manipulator import TOOL_T_CAMERA
from ..sim.scene_renderer import MujocoRenderer
from ..sim.settings import Imperfections
from ..sim.setup import Origin, Setup
from ..sim.tabletop.head import BASE_T_PARKED, parked_robot
from ..sim.tabletop.rearrange import Rearrange
from ..sim.tabletop.scenario import Scenario, build_scenario, rearranged
from ..sim.tabletop.stock import relation_to
from ..sim.world import World
from .origins import ORIGIN_FILE, RIG_FILE

_EDGE_Y_M = 0.83


class Staging:
    """All that a video and its trials share. The origin decides it."""

    FILES = (CLIP_FILE, RIG_FILE, TRUTH_FILE)

    def __init__(
        self, origin: Origin, imperfections: Imperfections, distractors: bool = True
    ) -> None:
        for_scenario, for_room, _ = origin.setup_rng().spawn(3)
        self.origin = origin
        self.scenario = scenario = build_scenario(origin, imperfections, for_scenario)
        props = map(
            Prop, (item.model for item in scenario.items), scenario.base_T_items, strict=True
        )
        self._table = Table(tuple(props), scenario.head.true, _EDGE_Y_M)
        self._backdrop = backdrop = random_backdrop(for_room, Assets(), self._table)
        task, lighting = (
            Rearrange(scenario, distractors),
            Lighting(backdrop.lights, backdrop.ambient),
        )
        self.setup = Setup(
            task, backdrop.room, lighting, TOOL_T_CAMERA, imperfections, scenario.head
        )

    def record(self, folder: Path) -> None:
        """Films the person. Writes the rig as calibrated, the clip and, last, its truth."""
        rng, backdrop = self.origin.setup_rng().spawn(3)[2], self._backdrop
        performance = perform(rng, self._table, _wanted_moves(self.scenario))
        room = Model("room", backdrop.room.parts + parked_robot().parts)
        folder.mkdir(parents=True, exist_ok=True)
        save_rig(folder / RIG_FILE, Rig(self.scenario.head.believed, 0.0))
        film(performance, replace(backdrop, room=room), MujocoRenderer(), rng, folder / CLIP_FILE)
        write_atomically(folder / TRUTH_FILE, encode_truth(truth_of(performance)))

    def check_recording(self, folder: Path) -> None:
        """Raises unless the folder holds a film of this very table."""
        try:
            truth = decode_truth((folder / TRUTH_FILE).read_bytes())
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ShowonceError(f"Cannot read {folder / TRUTH_FILE}: {error}.") from error
        ends_m = np.array(self.scenario.course(self.scenario.base_T_items))[:, :3, 3]
        shown_m = np.array([move.after_m for move in truth.moves])
        if shown_m.shape != ends_m.shape or not np.allclose(shown_m, ends_m, atol=0.001):
            raise ShowonceError(
                f"{folder} shows another table than its {ORIGIN_FILE} gives now. "
                "Restore the meshes that it was filmed with, or film it again."
            )
        probe_clip(folder / CLIP_FILE)
        load_rig(folder / RIG_FILE)

    def trial_world(self, rng: Generator) -> World:
        for_layout, for_lighting = rng.spawn(2)
        poses = rearranged(self.scenario, for_layout)
        setup, layout = self.setup, Layout(poses[: len(self.setup.task.targets)])
        lighting = random_lighting(for_lighting) if setup.imperfections.lighting else setup.lighting
        return World(setup, layout, lighting, BASE_T_PARKED)


def _wanted_moves(scenario: Scenario) -> list[WantedMove]:
    ends = scenario.course(scenario.base_T_items)
    return [
        WantedMove(goal.item, end)
        if goal.support is None
        else WantedMove(goal.item, end, goal.support, relation_to(scenario.items[goal.support]))
        for goal, end in zip(scenario.goals, ends, strict=True)
    ]
