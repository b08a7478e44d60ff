"""From pictures to the map that the first block takes."""

from torch import Tensor, nn

from ...configs.models.meta import MetaSettings
from ..encoder import fold_batch_norms, normalised, timm_model
from ..learned import Backbone
from .layers import activated, resized

_LEVELS = (2, 3)  # of timm's feature pyramids: strides 8 and 16


class _Pretrained(Backbone):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = timm_model(name, True)
        self.widths: list[int] = [self.network.feature_info[n]["num_chs"] for n in _LEVELS]
        fold_batch_norms(self.eval())
        self.freeze()

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return list(
            self.network.forward_intermediates(
                pixels, _LEVELS, stop_early=True, intermediates_only=True
            )
        )


class Stem(nn.Module):
    """Its own convolutions keep colour, which a pretrained classifier learns to ignore."""

    def __init__(self, settings: MetaSettings) -> None:
        super().__init__()
        width = settings.width
        self.layers = activated(nn.Conv2d(3, width if settings.stem_stride == 4 else 32, 4, 4))
        if settings.stem_stride == 8:
            self.layers.extend(activated(nn.Conv2d(32, width, 4, 2, 1)))
        self.backbone = _Pretrained(settings.backbone) if settings.backbone else None
        widths = self.backbone.widths if self.backbone else []
        self.laterals = nn.ModuleList(activated(nn.Conv2d(w, width, 1))[:2] for w in widths)

    def forward(self, pictures: Tensor) -> Tensor:
        """`pictures` is (N, H, W, 3) uint8."""
        pixels = normalised(pictures).to(next(self.parameters()).dtype)
        x: Tensor = self.layers(pixels)
        if self.backbone:
            for lateral, level in zip(self.laterals, self.backbone(pixels), strict=True):
                x = x + 0.5 * resized(lateral(level), x.shape[2:])
        return x
