"""Simulated trials on one core, beside the time that they take the robot.

    python benchmarks/trial_speed.py [task=all] [trials=5] [seed=0] [width_px=320] [video=true]

All of `evaluate` counts but the imports: loading the networks, the scripted demonstration, physics,
rendering, the policy, judging, each trial's video and the report. The robot's time counts from its
first tick to its last, with no time for laying out the table.
"""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.experiments.evaluation_settings import EvaluateSettings


@dataclass
class Settings:
    task: list[str] = field(default_factory=lambda: ["all"])
    trials: int = 5
    seed: int = 0
    width_px: int = 320
    video: bool = True


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # before any library counts the cores
    from showonce.experiments.evaluation import evaluate

    with TemporaryDirectory() as out:
        words = [f"task={','.join(settings.task)}", f"sim.wrist_width_px={settings.width_px}"]
        words += [f"{key}={getattr(settings, key)}" for key in ("trials", "seed", "video")]
        trials = load_settings(EvaluateSettings, [*words, "workers=1", f"out={Path(out)}"])
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        results = evaluate(trials).results
        took_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
    robot_s = sum(result.duration_s for result in results)
    print(f"{sum(result.success for result in results)} of {len(results)} trials succeeded")
    print(f"{robot_s:.0f} s of the robot's took {took_s:.0f} s, {cpu_s:.0f} s of them on the CPU")
    print(f"Ratio: {robot_s / took_s:.2f}")


if __name__ == "__main__":
    sys.exit(run(main))
