"""DOME's seven tasks in simulation: 30 poses each, at any yaw, among distractors.

python benchmarks/tasks.py [policy=servo] [out=DIR] [any setting of evaluate.py]

The peer is `dome`, which gets the same demonstrations and starts. Exits with 1 if `servo` misses
a target.
"""

import sys
from collections.abc import Sequence

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.experiments.evaluation import evaluate
from showonce.experiments.evaluation_settings import EvaluateSettings
from showonce.sim.tasks import PAPER_TASKS
from showonce.trials.results import format_table

PRESET = {"policy": ["servo", "dome"], "task": list(PAPER_TASKS), "trials": 30, "distractors": True}
TARGETS = [(list(PAPER_TASKS), 208, 210), (["grasp"], 27, 30), (["insert"], 27, 30)]


def main(argv: Sequence[str]) -> None:
    evaluation = evaluate(load_settings(EvaluateSettings, argv, [PRESET]))
    print(format_table(evaluation.results))
    for result in evaluation.results:
        if result.policy == "servo" and not result.success:
            print(f"{result.task} {result.trial}: {result.outcome}: {result.reason}")
    print(f"Report: {evaluation.report.resolve()}")
    missed = False
    for tasks, needed, trials in TARGETS:
        own = [r.success for r in evaluation.results if r.policy == "servo" and r.task in tasks]
        if len(own) != trials:
            verdict = "not tested by this run"
        else:
            verdict = f"{'met' if sum(own) >= needed else 'missed'}, with {sum(own)}"
            missed |= sum(own) < needed
        print(f"Target of {needed}/{trials} on {', '.join(tasks)}: {verdict}")
    if missed:
        raise SystemExit(1)


if __name__ == "__main__":
    sys.exit(run(main))
