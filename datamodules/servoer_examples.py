"""Turns `pairs` samples into the servoer's examples."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from ..configs.models.servoer import ServoerSettings
from ..core.arrays import Array
from ..core.geometry import wrap_angle
from ..core.pairs import MIN_VISIBLE_PX, PairView, centroid_px, decode_pairs
from ..core.shards import Sample
from ..networks.crops import similarity
from ..networks.servoer import ServoInput, servo_input
from .augment import photographed, recoloured, roughened, warped


def _shifted(
    view: PairView, turn_rad: float, spread: float, rng: Generator
) -> tuple[PairView, float]:
    """The view as from a camera moved and turned at random, and the turn that was applied."""
    height_px, width_px = view.instances.shape
    centre_px = centroid_px(view.mask)
    spot_px = centre_px + rng.normal(0, 0.15 * spread * height_px, 2)
    warp = similarity(centre_px, spot_px, turn_rad, np.exp(rng.normal(0, 0.3 * spread)))
    moved = warped(view, warp, (width_px, height_px), cv2.BORDER_CONSTANT)
    return (moved, turn_rad) if np.count_nonzero(moved.mask) >= MIN_VISIBLE_PX else (view, 0.0)


@dataclass(frozen=True)
class ServoerExamples:
    network: ServoerSettings
    count: int

    def __call__(self, sample: Sample, rng: Generator, training: bool) -> list[dict[str, Array]]:
        views = decode_pairs(sample).views
        if training:
            views = recoloured(views, rng)
        if views[0].servo_error is None:  # the target is hidden, so take the middle of the picture
            instances = np.zeros_like(views[0].instances)
            cv2.circle(
                instances, np.array(instances.shape[::-1]) // 2, min(instances.shape) // 4, 1, -1
            )
            views = [replace(views[0], instances=instances)]
        return [self._example(views, rng, training) for _ in range(self.count)]

    def _input(self, view: PairView, rng: Generator, training: bool) -> ServoInput:
        image, mask = view.image, view.mask
        if training:
            image, mask = photographed(image, view.instances, rng, only=mask), roughened(mask, rng)
        return servo_input(self.network, image, mask)

    def _example(self, views: list[PairView], rng: Generator, training: bool) -> dict[str, Array]:
        # The bottleneck, moved a little, stands for the end of an approach, which no render shows.
        turns_rad = {0: 0.0} | {
            i: v.servo_error.e_r_rad for i, v in enumerate(views) if v.servo_error
        }
        index = rng.choice(list(turns_rad))
        live, turn_rad = _shifted(views[index], rng.uniform(-np.pi, np.pi), rng.random() ** 2, rng)
        masks = views[0].mask, live.mask
        inputs = [self._input(view, rng, training) for view in (views[0], live)]
        e_xy = (centroid_px(masks[1]) - centroid_px(masks[0])) / masks[1].shape[::-1]
        e_s = np.count_nonzero(masks[0]) / np.count_nonzero(masks[1])
        return {
            "view": np.array(index),
            "whole": np.stack([each.whole for each in inputs]),
            "polar": np.stack([each.polar for each in inputs]),
            "e_xy": e_xy.astype(np.float32),
            "log_e_s": np.array(np.log(e_s), np.float32),
            "e_r_rad": np.array(wrap_angle(turns_rad[index] + turn_rad), np.float32),
        }
