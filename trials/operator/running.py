"""Trials with an operator, who lays out the table, confirms each motion and gives the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from ...core.arrays import Image, Pose
from ...core.images import resize, write_image
from ...policies.policy import Action, Outcome, Policy
from ...robot.guard import describe
from ..footage import panel, write_video
from ..log import TrialLog
from ..results import Costs, TrialResult
from .overlay import Prop
from .preparing import Preparation
from .starts import Schedule
from .station import Station, sight_of
from .watching import PANEL_PX, Watched


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a demonstration gives a run."""

    camera: str
    policies: Mapping[str, Policy]
    props: Sequence[Prop]
    base_T_start: Pose
    starts_closed: bool | None  # the gripper; None leaves it to the operator
    picture: Image  # to go beside each trial's own
    save: Callable[[Path], None]  # writes the demonstration to a new folder
    plan: str | None = None  # in words, if the demonstration is a clip
    costs: Mapping[str, Costs] = field(default_factory=dict)  # of the policies that had to learn


class Sitting:
    """The trials that are run without a break."""

    def __init__(
        self,
        station: Station,
        lesson: Lesson,
        schedule: Schedule,
        criterion: str = "",
        blind: bool = False,
    ) -> None:
        self._station, self._lesson, self._schedule = station, lesson, schedule
        self._criterion, self._blind, base_T_start = (
            criterion,
            blind,
            np.array(schedule.base_T_start),
        )
        self._preparation = Preparation(station, base_T_start, lesson.props, lesson.starts_closed)

    def rehearse(self) -> None:
        """Each policy once, on the first start, with nothing recorded."""
        first = self._schedule.starts[0]
        for policy in filter(self._lesson.policies.__contains__, first.policies):
            if not self._preparation.prepare(f"Dry run of {policy}", first.places):
                return
            self._announce(Watched(self._lesson.policies[policy], self._station).run())

    def run(
        self,
        log: TrialLog,
        blank: TrialResult,
        with_video: bool,
        after_each: Callable[[], None],
    ) -> None:
        """The trials that the log lacks, until the operator quits. `blank` is their first draft."""
        turns, done = self._schedule.turns(), {(r.trial, r.policy) for r in log.results}
        for order, (start, policy) in enumerate(turns):
            if (start, policy) in done:
                continue
            title = f"Trial {order + 1} of {len(turns)}, start {start}"
            title += "" if self._blind else f", {policy}"
            earlier = min(log.out.glob(f"trials/{start:03}-*-start.jpg"), default=None)
            places = self._schedule.starts[start].places
            if not self._preparation.prepare(title, places, earlier):
                return
            costs = asdict(self._lesson.costs.get(policy, Costs()))
            try:
                draft = replace(blank, policy=policy, trial=start, **costs)
                result = self._try(draft, log, with_video)
                with self._station.despite_faults():
                    self._judge(result, log)
            finally:
                log.keep_draft()
                after_each()
            self._station.robot.check()

    def _try(self, result: TrialResult, log: TrialLog, with_video: bool) -> TrialResult:
        """The draft always says what is known so far, since the process may die at any time."""
        station, stem = self._station, f"trials/{result.trial:03}-{result.policy}"
        (log.out / "trials").mkdir(exist_ok=True)
        first = sight_of(station.look()).image
        write_image(log.out / f"{stem}-start.jpg", first)
        started = datetime.now().astimezone().isoformat(timespec="seconds")
        log.draft(result := replace(result, started=started))
        station.robot.note("trial", policy=result.policy, start=result.trial)
        watched = Watched(self._lesson.policies[result.policy], station)
        try:
            ending = watched.run()
        except BaseException as error:
            ending = Action(outcome=Outcome.FAULT, reason=station.robot.fault or describe(error))
            raise
        finally:
            outcome, reason = str(ending.outcome), ending.reason or "no verdict was given"
            result = replace(result, outcome=outcome, reason=reason, duration_s=watched.duration_s)
            log.draft(result)
            write_image(log.out / f"{stem}.jpg", self._stills(first, watched.frames))
            if with_video and watched.frames:  # only now, with the arm at rest
                write_video(log.out / f"{stem}.mp4", watched.frames)
                result = replace(result, video=f"{stem}.mp4")
            log.draft(result := replace(result, picture=f"{stem}.jpg"))
        self._announce(ending)
        return replace(result, reason=ending.reason)

    def _stills(self, first: Image, frames: Sequence[Image]) -> Image:
        start = panel(first, None, "the start", PANEL_PX)
        shown = panel(self._lesson.picture, None, "the demonstration", PANEL_PX)
        shown = resize(shown, PANEL_PX * len(start) // len(shown), len(start))
        return np.hstack([shown, start, *frames[-1:]])

    def _announce(self, ending: Action) -> None:
        reason = f": {ending.reason.rstrip('.')}" if ending.reason else ""
        self._station.console.say(f"Ended as {ending.outcome}{reason}.")

    def _judge(self, result: TrialResult, log: TrialLog) -> None:
        console, criterion = self._station.console, self._criterion
        choices = {} if result.outcome == Outcome.FAULT else {"s": "success"}
        choices |= {"f": "failure", "a": "abort"}
        question = f"Success means: {criterion}\n" if criterion else ""
        key = console.choose(f"{question}Your verdict?", choices)
        reason = "" if key == "s" else result.reason or f"the operator's verdict is {choices[key]}"
        log.draft(result := replace(result, success=key == "s", aborted=key == "a", reason=reason))
        log.draft(replace(result, note=console.ask("A note, or just Enter:")))
