"""Trains a model: `python train.py model=NAME data=DIR out=DIR`, or `resume=DIR`."""

import sys
from collections.abc import Sequence

from showonce.commands.main import run
from showonce.experiments.train_settings import read_train_settings
from showonce.experiments.training import train


def main(argv: Sequence[str]) -> None:
    model, settings = read_train_settings(argv)
    print(f"Weights: {train(model, settings, argv)}")


if __name__ == "__main__":
    sys.exit(run(main))
