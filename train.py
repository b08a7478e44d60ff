"""Trains a model: `python train.py model=NAME data=DIR out=DIR`, or `resume=DIR`."""

import sys
from collections.abc import Sequence

from showonce.commands.main import run
from showonce.experiments.sweeps.arguments import under_agent
from showonce.experiments.train_settings import check_paths, read_train_settings


def main(argv: Sequence[str]) -> None:
    argv = under_agent("train", argv)
    model, settings = read_train_settings(argv)
    check_paths(model, settings)
    from showonce.experiments.launching.training import launch_training  # slow, so after refusals

    if (weights := launch_training(model, settings, argv)) is not None:  # on the first process
        print(f"Weights: {weights}")


if __name__ == "__main__":
    sys.exit(run(main))
