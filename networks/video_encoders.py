"""Networks trained on Kinetics-400, which turn a short window of frames into one vector."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from ..core.arrays import Array
from ..core.errors import ShowonceError
from ..core.pretrained import S3D_URL, XCLIP
from .hub import hub_folder, s3d_file

WINDOW_FRAMES = 16
SIDE_PX = 224


class VideoEncoder(nn.Module):
    """Subclasses map normalised (batch, frames, 3, height, width) windows to (batch, size)."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    @torch.inference_mode()
    def encode(self, windows: Array) -> Array:
        """`windows` is (batch, WINDOW_FRAMES, SIDE_PX, SIDE_PX, 3) uint8 RGB."""
        device = next(self.parameters()).device
        mean, deviation = torch.tensor([self.mean, self.deviation], device=device)
        pixels = (torch.from_numpy(windows).to(device) / 255 - mean) / deviation
        vectors: Tensor = self(pixels.movedim(-1, 2))
        return vectors.cpu().numpy()


class S3dEncoder(VideoEncoder):
    """torchvision's S3D: I3D with separable convolutions, and the same 1,024 outputs."""

    def __init__(self, weights: Path | None) -> None:
        super().__init__()
        from torchvision.models.video import S3D_Weights, s3d

        published, network = S3D_Weights.KINETICS400_V1, s3d()
        file = weights or s3d_file()
        try:
            network.load_state_dict(_read_state(file))
        except Exception as e:  # unpickling a file of another kind can raise anything
            reason = str(e).partition("\n")[0]
            raise ShowonceError(
                f"Cannot load S3D's weights from {file} ({reason}). "
                f"Give a copy of {S3D_URL} as backbone=FILE."
            ) from e
        self.features = network.features
        self.mean, self.deviation = published.transforms().mean, published.transforms().std

    def forward(self, windows: Tensor) -> Tensor:
        maps: Tensor = self.features(windows.transpose(1, 2))
        return maps.mean((2, 3, 4))


def _read_state(path: Path) -> Any:
    if path.suffix == ".safetensors":
        return load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


class XclipEncoder(VideoEncoder):
    """X-CLIP's video tower, a transformer with 512 outputs."""

    def __init__(self) -> None:
        super().__init__()
        from transformers import XCLIPModel
        from transformers.utils.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

        self.network: Any = XCLIPModel.from_pretrained(hub_folder(XCLIP))
        self.mean, self.deviation = tuple(IMAGENET_DEFAULT_MEAN), tuple(IMAGENET_DEFAULT_STD)

    def forward(self, windows: Tensor) -> Tensor:
        step = WINDOW_FRAMES // self.network.config.vision_config.num_frames
        vectors: Tensor = self.network.get_video_features(windows[:, ::step]).pooler_output
        return vectors
