"""Every pretrained model that a command, preset or default needs. Nothing else names one."""

from dataclasses import dataclass

RESNET = "resnet18.a1_in1k"
DINO = "vit_small_patch14_dinov2.lvd142m"
MOBILENET = "mobilenetv3_large_100.ra_in1k"
SAM = "facebook/sam2.1-hiera-tiny"
DEFAULT_DETECTOR = "google/owlvit-base-patch32"
XCLIP = "microsoft/xclip-base-patch32"
S3D_URL = "https://download.pytorch.org/models/s3d-d76dad2f.pth"
S3D_SHA256_START = "d76dad2f"

WEIGHTS_FILE = "model.safetensors"
_MODEL = ("config.json", WEIGHTS_FILE)
_PROCESSOR = (
    *("preprocessor_config.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("vocab.json", "merges.txt"),
)


@dataclass(frozen=True)
class Pretrained:
    source: str  # a repository of the Hugging Face hub, or the URL of one file
    files: tuple[str, ...] = (WEIGHTS_FILE,)  # those of the repository that are read


PRETRAINED = {
    "resnet": Pretrained(f"timm/{RESNET}"),
    "dino": Pretrained(f"timm/{DINO}"),
    "mobilenet": Pretrained(f"timm/{MOBILENET}"),
    "sam": Pretrained(SAM, _MODEL),
    "owlvit": Pretrained(DEFAULT_DETECTOR, (*_PROCESSOR, *_MODEL)),
    "xclip": Pretrained(XCLIP, _MODEL),
    "s3d": Pretrained(S3D_URL, ()),
}
