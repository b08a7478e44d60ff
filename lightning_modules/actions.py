"""Trains the diffusion ASFormer."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor

from ..configs.models.actions import KIND as KIND
from ..configs.models.actions import Settings
from ..core import labelled_videos
from ..core.action_metrics import background_labels, score_actions
from ..core.arrays import Array
from ..core.shards import Sample
from ..core.timelines import timeline_picture
from ..datamodules.action_examples import ActionExamples, for_videos_like
from ..datamodules.shards import Batch
from ..networks.actions.diffusion import noised
from ..networks.actions.network import ActionNetwork
from ..networks.actions.packing import Packing
from .action_losses import losses
from .base import MAX_PICTURES, BaseModule, Predictions, gathered

MIN_BATCH_SIZE = 1


def settings_for_data(settings: Settings, sample: Sample) -> Settings:
    video = labelled_videos.decode_labelled_video(sample)
    return replace(settings, network=for_videos_like(settings.network, video))


def examples_per_sample(settings: Settings) -> int:
    return 1


def make_examples(settings: Settings) -> ActionExamples:
    return ActionExamples(settings.network, settings.examples)


class Module(BaseModule):
    # Frame accuracy would hardly notice a spurious segment, which a planner turns into a grasp.
    monitor, monitor_mode = "val/segment_score", "max"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network, self._losses = ActionNetwork(settings.network), settings.losses
        self._truths: list[Array] = []
        self._predictions: list[Array] = []

    def start_from_data(self, batches: Iterable[Batch]) -> None:
        """Measures each feature's mean and spread over the training set."""
        frames, sums, squares = 0, torch.tensor(0.0), torch.tensor(0.0)
        for batch in batches:  # whose padding is zeros, and adds nothing
            frames += int(batch["length"].sum())
            for video in batch["features"]:
                sums, squares = (
                    sums + video.double().sum(0),
                    squares + video.double().square().sum(0),
                )
        mean = sums / frames
        spread = (squares / frames - mean**2).clamp(min=0).sqrt()
        constant = spread <= 1e-6 * mean.abs()
        self.network.encoder.input.mean.copy_(mean)
        self.network.encoder.input.spread.copy_(spread.masked_fill(constant, 1.0))

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        encoder, decoder = self.network.encoder, self.network.decoder
        packing = Packing(batch["length"].tolist(), self.device)
        labels, boundary, visible, noise = (
            packing.pack(batch[name]) for name in ("labels", "boundary", "visible", "noise")
        )
        direct, condition = encoder(batch["features"], packing)
        scale = self.network.settings.label_scale
        noisy = noised(labels, batch["level"][packing.video], noise, scale)
        level = decoder.embed_levels(batch["level"]).index_select(0, packing.video)
        guidance = decoder.guidance(condition * visible[:, None].float())
        logits = decoder(noisy, level, guidance, packing)
        parts = {
            "encoder": losses(self._losses, direct, labels, packing),
            "decoder": losses(self._losses, logits, labels, packing, boundary),
        }
        return {f"{part}_{name}": parts[part][name] for part in parts for name in parts[part]}

    def training_step(self, batch: Batch) -> dict[str, Tensor]:
        """The terms are returned for the curves: `self.log` would add 4% to a step."""
        terms = self.losses(batch)
        loss = torch.stack(list(terms.values())).sum()
        curves = {f"train/{name}": term.detach() for name, term in {"loss": loss, **terms}.items()}
        return {"loss": loss, **curves}

    def validation_step(self, batch: Batch) -> Predictions:
        lengths: Sequence[int] = batch["length"].tolist()
        with torch.autocast(self.device.type, enabled=False):  # as the weights will be used
            predicted = self.network.sample(batch["features"], lengths).argmax(2)
        truths, predictions = (
            [row[:n] for row, n in zip(labels.cpu().numpy(), lengths, strict=True)]
            for labels in (batch["labels"], predicted)
        )
        self._truths += truths
        self._predictions += predictions
        names = np.array(self.network.settings.classes)
        return {
            "labels": [names[row].tolist() for row in predictions],
            "truth": [names[row].tolist() for row in truths],
        }

    def on_validation_epoch_end(self) -> None:
        # F1 pools the segments of all videos, so it is no mean of the processes' own.
        truths, predictions = gathered(self._truths), gathered(self._predictions)
        self._truths, self._predictions = [], []
        classes = self.network.settings.classes
        scores = asdict(score_actions(truths, predictions, background_labels(classes)))
        by_segment = [value for name, value in scores.items() if name != "accuracy"]
        scores["segment_score"] = float(np.mean(by_segment))
        self.log_dict({f"val/{name}": value for name, value in scores.items()})
        for truth, guess in zip(truths[:MAX_PICTURES], predictions, strict=False):
            self.pictures.append(timeline_picture({"truth": truth, "prediction": guess}, classes))
