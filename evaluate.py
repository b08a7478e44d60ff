"""Runs policies in the simulator or on `rig=…`; scores `model=…`, or the plans of `clips=…`."""

import sys
from collections.abc import Sequence

from showonce.commands.main import run
from showonce.configs.loader import load_settings, peek
from showonce.experiments.sweeps.arguments import under_agent


def main(argv: Sequence[str]) -> None:
    argv = under_agent("evaluate", argv)
    # Imported late: scoring needs no simulator, and a mistyped setting need not wait for torch.
    if peek(argv, "model") or peek(argv, "data"):  # the latter alone asks for the former
        from showonce.experiments.score_settings import read_score_settings

        model, to_score = read_score_settings(argv)

        from showonce.experiments.scoring import score_and_print

        return score_and_print(model, to_score)
    if peek(argv, "clips"):
        from showonce.experiments.clips.settings import ClipSettings

        to_plan = load_settings(ClipSettings, argv)

        from showonce.experiments.clips.evaluation import describe, evaluate_clips

        print(describe(evaluate_clips(to_plan)))
        return print(f"Summary: {to_plan.out / 'summary.json'}")
    if peek(argv, "rig"):
        from showonce.experiments.operated.settings import OperatedSettings

        on_rig = load_settings(OperatedSettings, argv)

        from showonce.experiments.operated.evaluation import evaluate_on_rig

        return evaluate_on_rig(on_rig)
    from showonce.experiments.evaluation_settings import EvaluateSettings

    settings = load_settings(EvaluateSettings, argv)

    from showonce.experiments.evaluation import evaluate
    from showonce.trials.results import format_table

    evaluation = evaluate(settings)
    print(format_table(evaluation.results))
    print(f"Report: {evaluation.report.resolve()}")
    return None


if __name__ == "__main__":
    sys.exit(run(main))
