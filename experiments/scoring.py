"""Scores a model's weights on a data set, with no robot, and writes its predictions."""

import json
from dataclasses import asdict

from lightning import Callback

from ..configs.loader import plain
from ..core.files import write_atomically
from ..core.provenance import code_version, file_sha256
from ..datamodules.data_sets import DataSets
from .artifacts import local_weights, use_data, use_weights
from .checkpoints import validation_metrics
from .hardware import chosen_device, make_trainer
from .models import Model
from .monitoring import Pictures, format_metrics
from .predictions import PredictionWriter
from .run_folder import require_unused
from .score_settings import ScoreSettings
from .tracking import tracked_run

PREDICTIONS = "predictions"


def score(model: Model, settings: ScoreSettings) -> dict[str, float]:
    """The model's validation metrics. They also go to summary.json and W&B, with pictures."""
    require_unused(settings.out)
    sets = DataSets.open(settings.data, model.file.KIND)
    model.settings_for_data(settings.module, sets, settings.split)  # or refuse
    data = model.data(settings.module, sets, settings.loader)
    data.verify(settings.split)
    module = model.module(settings.module, settings.weights)
    record = {
        "model": model.name,
        "samples": data.sets.samples(settings.split),
        "weights_sha256": file_sha256(local_weights(settings.weights, model.name)),
        "code_version": code_version(),
        "settings": plain(asdict(settings)),
        "data_settings": sets.settings,
    }
    with tracked_run(settings.out, "score", record) as run:
        use_data(run, sets.manifests)
        use_weights(run, model.name, settings.weights)
        callbacks: list[Callback] = [Pictures(settings.out / "pictures", run)]
        if settings.predictions:
            names = [str(member.location) for member in sets]
            per_sample = model.file.examples_per_sample(settings.module)
            callbacks.append(PredictionWriter(settings.out / PREDICTIONS, names, per_sample))
        trainer = make_trainer(settings.trainer, callbacks=callbacks)
        data.for_gpu = chosen_device(settings.trainer) == "cuda"
        batches = data.unaugmented(settings.split, keyed=settings.predictions)
        trainer.validate(module, batches, verbose=False)
        metrics = validation_metrics(trainer)
        summary = json.dumps([{"metrics": metrics, **record}], indent=1)
        write_atomically(settings.out / "summary.json", summary.encode())
        run.log(metrics)
    return metrics


def score_and_print(model: Model, settings: ScoreSettings) -> None:
    print(format_metrics(score(model, settings)))
    print(f"Summary: {settings.out / 'summary.json'}")
    if (folder := settings.out / PREDICTIONS).is_dir():
        print(f"Predictions: {folder}")
    elif settings.predictions:
        print("No predictions were written: the model's validation_step returned none.")
