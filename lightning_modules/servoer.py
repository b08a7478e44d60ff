"""Trains the servoer."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..configs.models.servoer import KIND as KIND
from ..configs.models.servoer import Settings
from ..core.arrays import Image
from ..core.errors import ShowonceError
from ..core.images import resize
from ..core.shards import Manifest
from ..datamodules.servoer_examples import ServoerExamples
from ..datamodules.shards import Batch
from ..networks.servoer import ANGLE_BINS, ServoerNetwork, ServoOutput
from .base import MAX_PICTURES, BaseModule, Predictions

_ANGLE_SPREAD_RAD = np.radians(3.5)


def check_manifest(manifest: Manifest) -> None:
    if manifest.settings.get("photos"):
        raise ShowonceError(
            "It holds photos, which have no servo labels. Give the servoer rendered data; "
            "photos train the segmenter and the matcher."
        )


def examples_per_sample(settings: Settings) -> int:
    return settings.examples_per_scene


def make_examples(settings: Settings) -> ServoerExamples:
    return ServoerExamples(settings.network, settings.examples_per_scene)


def _loss(output: ServoOutput, batch: Batch) -> Tensor:
    bins_rad = torch.arange(ANGLE_BINS, device=output.e_xy.device) * (2 * np.pi / ANGLE_BINS)
    closeness = (bins_rad - batch["e_r_rad"][:, None]).cos() / _ANGLE_SPREAD_RAD**2
    return (
        100 * functional.l1_loss(output.e_xy, batch["e_xy"])
        + 10 * functional.l1_loss(output.log_e_s, batch["log_e_s"])
        + functional.cross_entropy(output.angle_logits, closeness.softmax(dim=1))
    )


def _picture(whole: Tensor, true_rad: float, predicted_rad: float) -> Image:
    """The bottleneck and the live view, with the true and the predicted turn."""
    picture = resize(np.hstack(list(whole[..., :3].cpu().numpy())), 384, 192)
    text = f"true {np.degrees(true_rad):.0f}, predicted {np.degrees(predicted_rad):.0f} deg"
    return cv2.putText(picture, text, (6, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))


class Module(BaseModule):
    monitor, monitor_mode = "val/loss", "min"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.optimiser)
        self.network = ServoerNetwork(settings.network)

    def training_step(self, batch: Batch) -> Tensor:
        loss = _loss(self.network(batch["whole"], batch["polar"]), batch)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Batch) -> Predictions:
        output: ServoOutput = self.network(batch["whole"], batch["polar"])
        true_rad, predicted_rad = batch["e_r_rad"], output.e_r_rad
        scores = {
            "val/loss": _loss(output, batch),
            "val/e_xy_error_percent": 100 * (output.e_xy - batch["e_xy"]).norm(dim=1).mean(),
            "val/e_s_error_percent": 100 * (output.log_e_s - batch["log_e_s"]).abs().mean(),
            "val/e_r_within_10_deg": ((predicted_rad - true_rad).cos() > np.cos(np.radians(10)))
            .float()
            .mean(),
        }
        self.log_dict(scores, batch_size=len(true_rad))
        for index in range(min(len(true_rad), MAX_PICTURES - len(self.pictures))):
            turns_rad = (true_rad[index].item(), predicted_rad[index].item())
            self.pictures.append(_picture(batch["whole"][index], *turns_rad))
        errors = {"e_xy": output.e_xy, "log_e_s": output.log_e_s, "e_r_rad": predicted_rad}
        truths = {f"true_{name}": batch[name] for name in errors}
        return {"view": batch["view"], "images": batch["whole"][..., :3], **errors, **truths}
