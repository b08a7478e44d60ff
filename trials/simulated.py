"""One simulated trial: the world is laid out, the loop runs, and a judge looks at the result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from ..core.arrays import Image
from ..policies.policy import Action, Outcome, Policy
from ..robot.robot import PERIOD_S
from ..robot.safety import Limits
from ..sim.devices import simulated_robot
from ..sim.layout import random_layout, random_lighting
from ..sim.setup import Setup
from ..sim.world import WIDTH_PX, World
from .counts import Counts
from .footage import FRAMES_PER_S, panel
from .judges import judge
from .loop import Tick, run_policy

_TICKS_PER_FRAME = round(1 / PERIOD_S / FRAMES_PER_S)
_SETTLE_S = 0.4  # before judging, so that what is about to fall has fallen
_SHRINK = 2


@dataclass
class Episode:
    """What happened in a trial."""

    ending: Action = field(default_factory=Action)
    failure: str | None = None
    cause: str = ""  # of the failure, where causes are told apart
    duration_s: float = 0.0
    curve: list[tuple[float, float, float]] = field(default_factory=list)  # s, mm, degrees
    final_errors: dict[int, tuple[float, float]] = field(default_factory=dict)  # by stage or goal
    frames: list[Image] = field(default_factory=list)
    evidence: list[Image] = field(default_factory=list)  # of a failure
    align_s: float | None = None  # spent aligning, if that led to a replay
    limited_s: float = 0.0  # for which the limits changed the commands
    true_masks: str = ""  # the noise on them, if they stood in for the segmenter
    counts: Counts = field(default_factory=dict)


def _in_mm_and_degrees(error_m: float, error_rad: float) -> tuple[float, float]:
    return round(1000 * error_m, 3), round(float(np.degrees(error_rad)), 3)


class Witness:
    """Watches the loop for people. Nothing that it sees reaches the policy."""

    def __init__(self, world: World, with_video: bool) -> None:
        self.episode = Episode()
        self._world, self._with_video, self._start_s = world, with_video, world.now_s()
        self._ticks = self._limited_ticks = 0
        self._last_look: Tick | None = None

    def __call__(self, tick: Tick) -> None:
        episode, action = self.episode, tick.action
        episode.duration_s = round(tick.observation.time_s - self._start_s, 3)
        if tick.observation.sight is not None:
            self._last_look = tick
        if action.phase == "align":
            target = self._world.setup.task.targets[action.stage]
            errors = _in_mm_and_degrees(*target.bottleneck_error(self._world.physics))
            episode.final_errors[action.stage] = errors
            episode.curve.append((episode.duration_s, *errors))
            episode.align_s = None
        elif action.phase == "replay" and episode.curve:
            episode.align_s = round(len(episode.curve) * PERIOD_S, 3)
        if action.outcome is None and not np.allclose(tick.sent, action.twist):
            self._limited_ticks += 1
            episode.limited_s = round(self._limited_ticks * PERIOD_S, 3)
        if self._with_video and (self._ticks % _TICKS_PER_FRAME == 0 or action.outcome):
            episode.frames.append(self._frame(tick))
        self._ticks += 1

    def evidence(self) -> list[Image]:
        """What the policy saw last, and how things ended."""
        end = self._world.close_up_image(self.episode.ending.stage, 1)
        pictures = [panel(end, None, "the end", WIDTH_PX)]
        if (look := self._last_look) and (sight := look.observation.sight):
            caption = "the last frame"
            caption += "" if look.action.mask is None else ", and what was taken for the object"
            pictures.insert(0, panel(sight.image, look.action.mask, caption, WIDTH_PX))
        return pictures

    def _frame(self, tick: Tick) -> Image:
        """The wrist camera's frame if the policy took one, else a close-up; and the whole arm."""
        world, sight, action = self._world, tick.observation.sight, tick.action
        near = sight.image if sight else world.close_up_image(action.stage, _SHRINK)
        caption = f"{self.episode.duration_s:.1f} s  {action.outcome or action.phase}"
        caption += ", wrist camera" if sight and world.setup.head is None else ""
        left = panel(near, action.mask, caption, WIDTH_PX // _SHRINK)
        right = panel(world.spectator_image(_SHRINK), None, "simulated", WIDTH_PX // _SHRINK)
        return np.hstack([left, right])


def trial_world(setup: Setup, rng: Generator, distractors: bool) -> World:
    for_layout, for_lighting = rng.spawn(2)
    lighting = random_lighting(for_lighting) if setup.imperfections.lighting else setup.lighting
    max_yaw_rad = np.radians(setup.imperfections.max_yaw_deg)
    layout = random_layout(setup.task.targets, for_layout, distractors, max_yaw_rad)
    return World(setup, layout, lighting)


def run_episode(
    world: World,
    policy: Policy,
    rng: Generator,
    limits: Limits | None = None,
    with_video: bool = False,
    observers: Sequence[Callable[[Tick], None]] = (),
) -> Episode:
    witness = Witness(world, with_video)
    episode = witness.episode
    episode.ending = run_policy(simulated_robot(world, rng, limits), policy, [witness, *observers])
    world.wait_until(world.now_s() + _SETTLE_S)
    episode.failure = judge(world.setup.task, world.physics)
    for index, (error_m, error_rad) in enumerate(world.setup.task.errors(world.physics)):
        episode.final_errors[index] = _in_mm_and_degrees(error_m, error_rad)
    if episode.failure is not None:
        if episode.ending.outcome != Outcome.COMPLETED:
            episode.failure = episode.ending.reason or episode.failure
        episode.evidence = witness.evidence()
    return episode
