"""The files of pretrained models. What is cached is used without a word to the network."""

import hashlib
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from ..core import pretrained
from ..core.errors import ShowonceError
from ..core.files import write_atomically
from ..core.pretrained import PRETRAINED, WEIGHTS_FILE

_LISTED = {model.source: model.files for model in PRETRAINED.values()}
# A repository that is not listed counts as cached once it has one of these, so they come last.
_LAST_FILES = (WEIGHTS_FILE, f"{WEIGHTS_FILE}.index.json", "pytorch_model.bin")
_TIMEOUT_S = 10


def quiet_transformers() -> None:
    """Hides its progress bars, and its warnings about parts of a checkpoint that go unused."""
    from transformers import utils

    logging: Any = utils.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def hub_folder(repository: str) -> Path:
    """The local folder of a model on the Hugging Face hub, which is downloaded if need be.

    Given a name, timm and transformers ask the hub for news at every load, and wait for it.
    """
    try:
        return _cached_folder(repository) or _download(repository)
    except Exception as error:  # the hub's client also lets its transport's errors through
        option = "" if repository in _LISTED else f" also={repository}"
        raise _unavailable(repository, error, option) from error


def _cached_folder(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(repository, n) for n in _LISTED.get(repository, _LAST_FILES)]
    paths = [Path(path) for path in found if isinstance(path, str)]
    is_whole = len(paths) == len(found) if repository in _LISTED else bool(paths)
    return paths[0].parent if is_whole else None


def _download(repository: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    files = _LISTED.get(repository) or _files_to_read(repository)
    # Fails at once where there is no internet, whereas the download would retry for minutes.
    get_hf_file_metadata(hf_hub_url(repository, files[0]))
    return Path([hf_hub_download(repository, name) for name in files][-1]).parent


def _files_to_read(repository: str) -> tuple[str, ...]:
    """Settings, vocabularies and one copy of the weights. Never code."""
    from huggingface_hub import model_info

    listed = model_info(repository, timeout=_TIMEOUT_S).siblings or []
    names = [file.rfilename for file in listed if "/" not in file.rfilename]
    if (last := next((name for name in _LAST_FILES if name in names), None)) is None:
        raise FileNotFoundError(f"it has no {WEIGHTS_FILE}")
    wanted = (".json", ".txt", ".model", *([".safetensors"] if last.endswith(".json") else []))
    return (*(name for name in names if name.endswith(wanted) and name != last), last)


def s3d_file() -> Path:
    """torchvision publishes S3D outside the hub, so it lies where torchvision would put it."""
    from filelock import FileLock
    from torch.hub import get_dir

    url = pretrained.S3D_URL
    path = Path(get_dir()) / "checkpoints" / url.rpartition("/")[2]
    if path.is_file():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):  # the workers of `generate` all get here at once
            if not path.is_file():
                write_atomically(path, _s3d_content(url))
    except Exception as error:  # a cut response raises no OSError
        raise _unavailable(url, error) from error
    return path


def _s3d_content(url: str) -> bytes:
    with urlopen(url, timeout=_TIMEOUT_S) as response:  # torch's own download has no time-out
        content: bytes = response.read()
    if not hashlib.sha256(content).hexdigest().startswith(pretrained.S3D_SHA256_START):
        raise OSError("its checksum is wrong")
    return content


def _unavailable(source: str, error: Exception, option: str = "") -> ShowonceError:
    cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return ShowonceError(
        f"{source} is not cached, and cannot be downloaded ({cause}). Run "
        f"`showonce download{option}` where there is internet, and copy its cache to this machine."
    )
