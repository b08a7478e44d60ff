"""Trains here, or submits the run to Slurm and waits for it."""

from collections.abc import Sequence
from pathlib import Path

from ...configs.launching import Needs
from ..models import Model
from ..train_settings import TrainSettings, read_train_settings
from ..training import start_run, train
from .arrays import still_queued
from .jobs import check_launcher, run_jobs
from .spool import Spool


def launch_training(model: Model, settings: TrainSettings, argv: Sequence[str]) -> Path | None:
    """Returns the best weights' file, or None in a process other than the first."""
    return (_submit if settings.launcher == "slurm" else train)(model, settings, argv)


def _submit(model: Model, settings: TrainSettings, argv: Sequence[str]) -> Path:
    """The input is checked here, before any wait in the queue."""
    out, trainer = settings.out, settings.trainer
    needs = Needs(
        memory_gb=16,
        cores=8,
        gpus=int(trainer.accelerator != "cpu"),
        nodes=trainer.num_nodes,
        processes=trainer.devices,
    )
    check_launcher(settings, needs, out)
    spool = Spool(out)
    if not (settings.resume and still_queued(spool)):
        start_run(model, settings, argv)
        spool.close()  # an earlier job's result says nothing of these settings
    results = dict(run_jobs(_resume, {"train": out.resolve()}, settings, needs, out))
    return Path(results["train"])


def _resume(out: Path) -> str:
    """The first start and each one after a requeue are the same: all is in the run's folder."""
    argv = [f"resume={out}"]
    return str(train(*read_train_settings(argv), argv))
