"""The ResNet that gives the segmenter its feature pyramid."""

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, cast

import timm
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ..core.errors import ShowonceError
from ..core.pretrained import WEIGHTS_FILE
from .hub import hub_folder
from .learned import Backbone


def normalised(images: Tensor) -> Tensor:
    """(B, H, W, 3) uint8 as (B, 3, H, W) with ImageNet's statistics, in channels-last memory."""
    mean = torch.tensor([123.675, 116.28, 103.53], device=images.device)
    spread = torch.tensor([58.395, 57.12, 57.375], device=images.device)
    return ((images - mean) / spread).permute(0, 3, 1, 2)


def masked_mean(features: Tensor, alpha: Tensor) -> Tensor:
    """The mean (B, C, 1, 1) of features under a mask (B, 1, H, W) of any resolution."""
    share = functional.adaptive_avg_pool2d(alpha, (features.shape[2], features.shape[3]))
    share = share / share.sum((2, 3), keepdim=True).clamp_min(1e-3)
    return (features * share).sum((2, 3), keepdim=True)


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    # The name may come from a weights file, so it must not lead to a folder or a stranger's files.
    if not re.fullmatch(r"[\w.-]+", name) or not timm.is_model(name):
        raise ShowonceError(f"The backbone {name} is not in timm.list_models().")
    if pretrained:
        file = hub_folder(_repository(name)) / WEIGHTS_FILE
        options["pretrained_cfg_overlay"] = {"file": str(file), "custom_load": False}
    try:
        return timm.create_model(name, pretrained, num_classes=0, **options)
    except (OSError, RuntimeError, TypeError, SafetensorError) as error:
        raise ShowonceError(f"Cannot load the backbone {name}: {error}") from error


def _repository(name: str) -> str:
    with suppress(RuntimeError):  # an unknown tag
        if (published := timm.models.get_pretrained_cfg(name)) and published.hf_hub_id:
            return published.hf_hub_id
    raise ShowonceError(f"The backbone {name} is not in timm.list_pretrained().")


def fold_batch_norms(network: nn.Module) -> None:
    """Merges each norm into the convolution before it, which saves a pass over the features."""
    for parent in list(network.modules()):
        children = list(parent.named_children())
        for (name, conv), (next_name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                parent.add_module(name, fuse_conv_bn_eval(conv, norm))
                parent.add_module(
                    next_name, getattr(norm, "act", nn.Identity())
                )  # timm may join them


class ResNetEncoder(Backbone):
    """Features at strides 2, 4, 8, 16 and 32. `width` replaces the first stage's 64 channels."""

    def __init__(
        self, name: str, pretrained: bool, frozen: bool, channels: int = 3, width: int | None = None
    ) -> None:
        super().__init__()
        shape: dict[str, Any] = {}
        if width is not None:  # only the stem of three convolutions can change its width
            stage_widths = tuple(width * factor for factor in (1, 2, 4, 8))
            shape = {"stem_type": "deep", "stem_width": width // 2, "channels": stage_widths}
        resnet = timm_model(name, pretrained, in_chans=channels, **shape)
        if not isinstance(resnet, timm.models.ResNet):
            raise ShowonceError(f"encoder={name} is not one of timm's ResNets.")
        stages = (
            ("conv1", "bn1", "act1"),
            ("maxpool", "layer1"),
            ("layer2",),
            ("layer3",),
            ("layer4",),
        )
        self.stages = nn.ModuleList(nn.Sequential(*map(resnet.get_submodule, s)) for s in stages)
        self.widths = [cast(int, level["num_chs"]) for level in resnet.feature_info]
        if frozen:
            fold_batch_norms(self.eval())
            self.freeze()
        self.to(memory_format=torch.channels_last)

    def forward(
        self, x: Tensor, after_stage: Callable[[int, Tensor], Tensor] | None = None
    ) -> list[Tensor]:
        pyramid = []
        for level, stage in enumerate(self.stages):
            x = stage(x) if after_stage is None else after_stage(level, stage(x))
            pyramid.append(x)
        return pyramid
