"""Checks a training run's input, and writes what `resume=` needs to take it from there."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from lightning import seed_everything

from ..core.errors import ShowonceError
from ..datamodules.data_sets import DataSets
from ..datamodules.shards import ShardDataModule
from .checkpoints import Saved, newest_checkpoint
from .models import Model, TrainableModule
from .run_folder import locked, require_new_run
from .run_record import RECORD_NAME, RunRecord, continued_record
from .sweeps.closed_loop import check_closed_loop
from .train_settings import TrainSettings

CHECKPOINTS = "checkpoints"


@dataclass(frozen=True)
class Prepared:
    settings: TrainSettings  # with whatever the data decides
    data: ShardDataModule
    module: TrainableModule
    saved: Saved
    record: RunRecord
    total_steps: int

    @property
    def has_steps_left(self) -> bool:
        return self.saved.step < self.total_steps


def prepare(
    model: Model, settings: TrainSettings, argv: Sequence[str], held: ExitStack
) -> Prepared:
    """Nothing is written until all the input has been checked. `held` keeps the folder locked."""
    out = settings.out
    if settings.resume:
        held.enter_context(locked(out))
    else:
        require_new_run(out)
    run = _checked(model, settings, argv)
    if not settings.resume:
        held.enter_context(locked(out))
        require_new_run(out)  # another run may have taken it meanwhile
    if run.has_steps_left:
        # The settings make the folder a run. The record says that its manifests are all there.
        run.settings.save()
        (out / CHECKPOINTS).mkdir(exist_ok=True)
        run.data.sets.save(out / CHECKPOINTS)
        run.record.save(out)
    return run


def _checked(model: Model, settings: TrainSettings, argv: Sequence[str]) -> Prepared:
    out, trainer = settings.out, settings.trainer
    check_closed_loop(model.name, settings.closed_loop)
    saved = newest_checkpoint(out / CHECKPOINTS)
    # A resumed run keeps to the shards that it began with, even if the data set has grown.
    begun = saved.step > 0 or (out / RECORD_NAME).is_file()
    sets = DataSets.open(settings.data, model.file.KIND, out / CHECKPOINTS if begun else None)
    settings = replace(settings, module=model.settings_for_data(settings.module, sets, "train"))
    if saved.step and (before := saved.state.get("processes", 1)) != trainer.processes:
        raise ShowonceError(
            f"resume={out} needs trainer.devices times trainer.num_nodes to stay {before}, or the "
            f"batches would change. Or start a new run with weights={out}."
        )
    data = model.data(settings.module, sets, settings.loader, settings.seed)
    data.verify("train", "val")
    total_steps = trainer.total_steps(data.steps_per_epoch(trainer.processes))
    seed_everything(settings.seed, verbose=False)
    module = model.module(settings.module, None if saved.step else settings.weights)
    record = continued_record(out, argv, saved.step, saved.state.get("wandb_id"))
    return Prepared(settings, data, module, saved, record, total_steps)
