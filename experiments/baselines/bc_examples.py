"""What behavioural cloning trains on: the demonstration's ticks, and made-up views near them."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from ...core.arrays import Array, Image
from ...core.errors import ShowonceError
from ...core.images import resize
from ...networks.cloning import CloningShape
from ...policies.baselines.cloning_settings import BcSettings
from ...policies.demonstration import Demonstration
from ...robot.motion import pose_at, twist_between
from ...robot.robot import PERIOD_S
from ...robot.safety import Limits

_RETURN_S = 0.4  # time constant with which a made-up offset is to be taken out
_LEAST_STEP_M, _LEAST_STEP_RAD = 0.002, 0.01  # a tick that moves less is part of a pause
_LEAST_HEIGHT_M = 0.05
_MOST_WAVES = 128


@dataclass(frozen=True, eq=False)
class Ticks:
    """The demonstration at the policy's rate."""

    images: list[Image]
    base_T_tools: Array
    openings_m: list[float | None]

    @property
    def twists(self) -> Array:
        """(N, 6), in base axes. The last is zero."""
        steps = pairwise([*self.base_T_tools, self.base_T_tools[-1]])
        return np.array([twist_between(*step, PERIOD_S) for step in steps])


def ticks_of(shown: Demonstration, limits: Limits) -> Ticks:
    """A demonstration that is too fast for the limits is slowed down, as the arm would lag it."""
    if shown.from_start is None:
        raise ShowonceError("Cloning needs a demonstration that begins at the trials' start.")
    trajectory, images = shown.from_start.trajectory, shown.from_start.images
    base_T_tools = shown.from_start.base_T_start @ trajectory.bottleneck_T_tools

    def sampled(period_s: float) -> Ticks:
        count = max(1, int(np.ceil(trajectory.times_s[-1] / period_s - 1e-3))) + 1
        times_s = np.arange(count) * period_s
        rows = np.interp(times_s, trajectory.times_s, np.arange(len(images))).round()
        poses = [pose_at(trajectory.times_s, base_T_tools, time_s) for time_s in times_s]
        openings_m = [trajectory.opening_at(time_s) for time_s in times_s]
        return Ticks([images[int(row)] for row in rows], np.array(poses), openings_m)

    speeds = np.linalg.norm(sampled(PERIOD_S).twists.reshape(-1, 2, 3), axis=2)
    return sampled(PERIOD_S / max(1, (speeds / [limits.speed_m_s, limits.turn_rad_s]).max()))


def without_pauses(ticks: Ticks) -> Ticks:
    """A network that sees only the image would stay for ever where it had learned to wait."""
    kept, last = [0], len(ticks.images) - 1
    for index in range(1, last):
        way = twist_between(ticks.base_T_tools[kept[-1]], ticks.base_T_tools[index], 1)
        if (np.linalg.norm(way.reshape(2, 3), axis=1) >= [_LEAST_STEP_M, _LEAST_STEP_RAD]).any():
            kept.append(index)
    kept.append(last)
    images, openings_m = [ticks.images[i] for i in kept], [ticks.openings_m[i] for i in kept]
    return Ticks(images, ticks.base_T_tools[kept], openings_m)


class Examples:
    """Views from beside the demonstrated path, each labelled with the twist that leads back.

    A view is a frame warped as if all in it lay on the table.
    """

    def __init__(
        self,
        shown: Demonstration,
        limits: Limits,
        table_height_m: float,
        settings: BcSettings,
        device: torch.device,
    ) -> None:
        whole = ticks_of(shown, limits)
        ticks = whole if settings.clock else without_pauses(whole)
        rows, columns = shown.stages[0].image.shape[:2]
        width_px, height_px = settings.width_px, round(settings.width_px * rows / columns)
        waves = min(len(whole.images) // 2, _MOST_WAVES) if settings.clock else 0
        openings_m = list(dict.fromkeys(ticks.openings_m))
        duration_s = (len(whole.images) - 1) * PERIOD_S
        self.shape = CloningShape(width_px, height_px, duration_s, waves, openings_m)
        self._settings, self._device = settings, device
        self._base_T_tools, self._twists = ticks.base_T_tools, ticks.twists
        self._base_T_cameras = ticks.base_T_tools @ shown.tool_T_camera
        heights_m = self._base_T_cameras[:, 2, 3] - table_height_m
        self._heights_m = heights_m.clip(_LEAST_HEIGHT_M)
        self._choices = np.eye(len(openings_m))[[openings_m.index(m) for m in ticks.openings_m]]
        # Twice the size, so that a warped frame is as sharp as one that was only shrunk.
        frames = np.array([resize(image, 2 * width_px, 2 * height_px) for image in ticks.images])
        self._frames = torch.from_numpy(frames).to(device).permute(0, 3, 1, 2).contiguous() / 255
        to_grid = [[2 / columns, 0, 1 / columns - 1], [0, 2 / rows, 1 / rows - 1], [0, 0, 1]]
        self._K_grid = to_grid @ shown.K  # onto grid_sample's -1 to 1
        grid = functional.affine_grid(torch.eye(2, 3)[None], [1, 1, height_px, width_px], False)
        self._grid = functional.pad(grid, (0, 1), value=1.0).view(-1, 3).T.contiguous().to(device)

    def __len__(self) -> int:
        return len(self._frames)

    def batch(self, size: int, rng: Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Images, their progress, twists along the tool's axes, and one-hot openings."""
        rows = rng.integers(len(self), size=size)
        warps, twists = self.views(rows, rng)
        sources = self._tensor(warps) @ self._grid
        grid = (sources[:, :2] / sources[:, 2:].clamp_min(1e-3)).transpose(1, 2)
        grid = grid.reshape(size, self.shape.height_px, self.shape.width_px, 2)
        frames = self._frames[torch.from_numpy(rows).to(self._device)]
        images = functional.grid_sample(frames, grid, "bilinear", "reflection", False)
        images = _relit(images) if self._settings.relight else images
        progress, choices = self._tensor(rows / (len(self) - 1)), self._tensor(self._choices[rows])
        return images, progress, self._tensor(twists), choices

    def views(self, rows: Array, rng: Generator) -> tuple[Array, Array]:
        """For a camera moved at random from each tick: its pixels in the frame, and its label."""
        sizes = rng.uniform(-1, 1, (len(rows), 4)) * rng.uniform(0.2, 1, (len(rows), 1))
        shifts_m = sizes[:, :3] * self._settings.shift * self._heights_m[rows, None]
        turns_rad = sizes[:, 3:] * [0, 0, np.radians(self._settings.turn_deg)]
        turns = Rotation.from_rotvec(turns_rad).as_matrix()
        cameras, tools = self._base_T_cameras[rows], self._base_T_tools[rows]

        # A ray r from the moved camera meets the table at shift - r * height / r_z.
        parallax = np.tile(np.eye(3), (len(rows), 1, 1))
        parallax[:, :, 2] -= shifts_m / (self._heights_m[rows] + shifts_m[:, 2])[:, None]
        rays = cameras[:, :3, :3].mT @ parallax @ turns @ cameras[:, :3, :3]

        levers_m = (tools - cameras)[:, :3, 3:]
        offsets_m = shifts_m + (turns @ levers_m - levers_m)[..., 0]
        twists = self._twists[rows] - np.hstack([offsets_m, turns_rad]) / _RETURN_S
        twists_tool = twists.reshape(-1, 2, 3) @ turns @ tools[:, :3, :3]
        return self._K_grid @ rays @ np.linalg.inv(self._K_grid), twists_tool.reshape(-1, 6)

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def _relit(images: Tensor) -> Tensor:
    """With shadows, uneven and tinted light, and another contrast."""
    count, size = len(images), list(images.shape[2:])

    def uniform(low: float, high: float, *shape: int) -> Tensor:
        return images.new_empty(count, *shape).uniform_(low, high)

    fields = functional.interpolate(uniform(-1, 1, 2, 3, 4), size, mode="bilinear")
    shadows = (12 * fields[:, :1] - 2).clamp(0, 1) * uniform(0, 0.55, 1, 1, 1)
    light = (1 - shadows) * (1 + 0.15 * fields[:, 1:]) * uniform(0.6, 1.5, 1, 1, 1)
    haze = uniform(-0.03, 0.08, 1, 1, 1)
    return ((images + haze) * light * uniform(0.85, 1.15, 3, 1, 1)).clamp(0, 1)
