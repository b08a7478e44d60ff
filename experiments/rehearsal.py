"""Starts a stand-in with a task, writes its rig file, and serves until it is ended."""

import shlex
import time
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ..configs.loader import check_choice, read_yaml, write_yaml
from ..core.errors import ShowonceError
from ..robot.signals import watching_signals
from ..sim.settings import REARRANGE, SORT
from ..sim.standins.bench import Bench, Pace
from ..sim.standins.rig_file import write_rig
from ..sim.tasks import TASKS
from ..trials.operator.console import Console, ConsoleClosed
from ..trials.rehearsal import Stagehand, prepare_scenes
from .rehearsal_settings import ROBOTS, RehearseSettings
from .run_folder import locked, require_unused

FORMAT_VERSION = 1
_MARK_FILE = "rehearsal.yaml"
_POLICIES = {REARRANGE: "video", SORT: "meta"}
_POLL_S = 0.1


def rehearse(settings: RehearseSettings) -> None:
    check_choice("task", settings.task, (*TASKS, REARRANGE, SORT))
    out = settings.out or Path(
        "runs/rehearsals", f"{settings.robot}-{settings.task}-{settings.seed}"
    )
    _claim(out, settings)
    with locked(out), suppress(KeyboardInterrupt), watching_signals():
        scenes, shown = prepare_scenes(settings.task, settings.seed, out / "person")
        pace = Pace(speed=settings.speed, shrink=settings.shrink)
        with Bench(scenes, pace) as bench, _stand_in(bench, settings.robot) as stand_in:
            write_rig(out / "rig.yaml", bench, stand_in.devices, settings.in_step)
            with Console() as console:
                hand = Stagehand(bench, out / "trials/starts.json", console.say)
                console.say(_advice(settings, out, shown, bench.stream.url))
                console.say("\n".join(f"  [{key}] {label}" for key, label in hand.keys.items()))
                console.say("  [q] quit\nReady.")
                _serve(bench, console, hand)


def _claim(out: Path, settings: RehearseSettings) -> None:
    """The same rehearsal may use its folder again, so that its demonstration and trials go on."""
    mark = {"format_version": FORMAT_VERSION, "task": settings.task, "seed": settings.seed}
    if not (out / _MARK_FILE).is_file() or read_yaml(out / _MARK_FILE) != mark:
        require_unused(out, "Choose another, or give the task and seed that it was made with.")
        out.mkdir(parents=True, exist_ok=True)
        write_yaml(out / _MARK_FILE, mark)


def _stand_in(bench: Bench, robot: str) -> AbstractContextManager[Any]:
    extra, name, options = ROBOTS[robot]
    module, _, class_name = name.partition(":")
    try:
        make = getattr(import_module(f"..sim.standins.{module}", __package__), class_name)
    except ImportError as error:
        raise ShowonceError(f"{error}. Run `pip install 'showonce[{extra}]'`.") from error
    stand_in: AbstractContextManager[Any] = make(bench, **options)
    return stand_in


def _advice(settings: RehearseSettings, out: Path, shown: Path | None, stream_url: str) -> str:
    rig, demo = f"rig={out / 'rig.yaml'}", shown or out / "demonstration"
    policy = f"policy={_POLICIES.get(settings.task, 'servo')}"
    commands = [["doctor", rig]]
    if shown is None:
        commands.append(["teach", rig, f"out={demo}"])
    task, trials = f"task={settings.task}", f"out={out / 'trials'}"
    commands.append(["evaluate", rig, policy, f"demo={demo}", task, "trials=3", trials])
    return "\n".join(
        [
            f"A simulated {settings.robot} is running. Its camera: {stream_url}",
            "Try these in another terminal, in this folder:",
            *(f"  showonce {shlex.join(command)}" for command in commands),
            "Keys here:",
        ]
    )


def _serve(bench: Bench, console: Console, hand: Stagehand) -> None:
    has_keys = True
    while True:
        bench.check()
        hand.attend()
        if not has_keys:
            time.sleep(_POLL_S)
            continue
        try:
            for key in console.keys(_POLL_S):
                if key.lower() == "q":
                    return
                hand.press(key.lower())
        except ConsoleClosed:  # as in the background; then a signal ends it
            has_keys = False
        except ShowonceError as error:
            console.say(str(error))
