"""The simulator's own masks in the Segmenter's place, to study a servo apart from perception."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Image, Mask
from ..sim.layout import demonstration_layout
from ..sim.mask_noise import MaskNoise
from ..sim.setup import Setup
from ..sim.world import World


@dataclass(frozen=True, eq=False)
class Found:
    mask: Mask
    score: float = 1.0


def true_mask(world: World, stage: int) -> Mask:
    """Of a stage's target and its moving parts, in the frame that the camera would now give."""
    ends = np.cumsum([0, *(len(list(each.body.tree())) for each in world.setup.task.targets)])
    numbers = world.scene.instances(world.camera_view(world.exposed()))
    return np.asarray((numbers > ends[stage]) & (numbers <= ends[stage + 1]))


def bottleneck_masks(setup: Setup) -> list[Mask]:
    """The true masks of the scripted demonstration's pictures."""
    layout, masks = demonstration_layout(setup.task.targets), []
    for stage, target in enumerate(setup.task.targets):
        base_T_tool = layout.base_T_targets[stage] @ target.target_T_bottleneck
        with closing(World(setup, layout, setup.lighting, base_T_tool)) as world:
            masks.append(true_mask(world, stage))
    return masks


class TrueMaskFinder:
    """A `Finder` that ignores the picture, so ask it in the tick in which that was taken."""

    threshold = 0.5

    def __init__(self, world: World, stage: int, noise: MaskNoise) -> None:
        self._world, self._stage, self._noise = world, stage, noise
        self.reference_mask = noise.reference_mask

    def candidates(self, image: Image) -> list[Found]:
        mask = self._noise(true_mask(self._world, self._stage))
        return [Found(mask)] if mask.any() else []
