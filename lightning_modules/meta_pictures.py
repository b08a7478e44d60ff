"""The meta-learner's validation pictures, three tiles across."""

import numpy as np
from torch import Tensor

from ..core.arrays import Array, Image
from ..core.images import overlay_heat, resize


def _array(values: Tensor) -> Array:
    return values.float().numpy(force=True)


def adaptation_picture(keyframes: Tensor, query: Tensor, heat_maps: list[Tensor]) -> Image:
    """The keyframes, above the query and its heat maps before and after adaptation."""
    image = query.cpu().numpy()
    heated = [overlay_heat(image, _array(heat)) for heat in heat_maps]
    return np.vstack([np.hstack(list(keyframes.cpu().numpy())), np.hstack([image, *heated])])


def _principal_colours(centred: Array) -> Image:
    """A map (H, W, C), with its three main components as red, green and blue."""
    cells = centred.reshape(-1, centred.shape[-1])
    components = centred @ np.linalg.eigh(cells.T @ cells)[1][:, :-4:-1]
    levels = 128 + 48 * components / components.std((0, 1)).clip(1e-12)
    return np.asarray(levels.clip(0, 255), np.uint8)


def with_feature_maps(
    picture: Image, query: Tensor, features: Tensor, logits: Tensor | None
) -> Image:
    """Adds a row for each head, shallowest first, of features (H, W, K, C) and logits (K, H, W).

    It shows the features as colours, where they stand out, and the head's own heat map, if any.
    """
    image, rows = query.cpu().numpy(), [picture]
    for head, own in enumerate(features.nan_to_num(0, 0, 0).unbind(2)):
        centred = _array(own - own.mean((0, 1)))
        colours = resize(_principal_colours(centred), *image.shape[1::-1])
        heated = np.zeros_like(image)
        if logits is not None:
            heated = overlay_heat(image, _array((logits[head] - logits[head].max()).exp()))
        rows.append(np.hstack([colours, overlay_heat(image, (centred**2).sum(-1)), heated]))
    return np.vstack(rows)
