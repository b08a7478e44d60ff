"""Weights and data manifests as W&B artifacts. W&B is imported only when it is needed.

An artifact is named after its content, so the run that made some weights and every run that uses
them name the same one, even if all of them were offline.
"""

import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..configs.loader import read_yaml
from ..core.errors import ShowonceError
from ..core.provenance import file_sha256
from ..core.shards import MANIFEST_NAME, Manifest

if TYPE_CHECKING:
    import wandb

SCHEME = "wandb://"
_RECIPE = "recipe.yaml"
_downloaded: dict[Path, "wandb.Artifact"] = {}  # by folder


def local_weights(given: str | Path, model: str) -> Path:
    """The model's file, from a file, a run's folder or `wandb://entity/project/name:alias`."""
    path = _download(str(given)) if is_artifact(given) else Path(given).expanduser()
    return path / f"{model}.safetensors" if path.is_dir() else path


def is_artifact(given: str | Path) -> bool:
    return str(given).startswith(SCHEME)


def portable_weights(given: str | None) -> str | None:
    """The setting, in a form that means the same in any working folder."""
    return given if not given or is_artifact(given) else str(Path(given).expanduser().resolve())


@cache  # an alias such as `latest` must not move in the middle of a run
def _download(address: str) -> Path:
    name = address.removeprefix(SCHEME)
    if name.count("/") != 2 or not all(name.split("/")):
        raise ShowonceError(f"{address} must have the form {SCHEME}entity/project/name:alias.")

    import wandb

    from .tracking import is_online

    if not is_online():
        raise ShowonceError(
            f"{address} is a W&B artifact, but W&B is offline. Do `wandb login` and unset "
            f"WANDB_MODE, or fetch it elsewhere with `wandb artifact get {name}` and give its folder."
        )
    try:
        artifact = wandb.Api().artifact(name if ":" in name else f"{name}:latest", "model")
        folder = Path(wandb.env.get_cache_dir(), "showonce", artifact.digest)
        artifact.download(str(folder))
    except (wandb.Error, ValueError) as error:
        raise ShowonceError(f"Cannot fetch {address}: {error}") from error
    _downloaded[folder] = artifact
    return folder


def use_data(run: "wandb.Run", manifests: Iterable[Manifest]) -> None:
    """Records the data sets as the run's inputs. A manifest holds every shard's checksum."""
    import wandb

    for manifest in manifests:
        with tempfile.TemporaryDirectory() as folder:
            manifest.save(Path(folder))
            file = Path(folder, MANIFEST_NAME)
            about = {"kind": manifest.kind, "samples": manifest.samples}
            artifact = wandb.Artifact(_name(manifest.kind, file), "dataset", metadata=about)
            artifact.add_file(str(file))
            _use(run, artifact)


def use_weights(run: "wandb.Run", model: str, given: str | Path | None) -> None:
    """Records the weights, if there are any, as an input of the run."""
    if given is None:
        return
    file = local_weights(given, model)
    if file.parent in _downloaded:
        run.use_artifact(_downloaded[file.parent])
    else:
        _use(run, _weights_artifact(model, file))


def log_weights(run: "wandb.Run", model: str, file: Path) -> None:
    """Records the weights as the run's output, and their metrics as its summary.

    W&B would summarise by the last validation, whose weights may not be the ones that are kept.
    """
    run.log_artifact(_weights_artifact(model, file), aliases=[f"run-{run.id}"])
    run.summary.update(read_yaml(file.with_name(_RECIPE))["metrics"])


def _weights_artifact(model: str, file: Path) -> "wandb.Artifact":
    import wandb

    artifact = wandb.Artifact(_name(model, file), "model")
    artifact.add_file(str(file), f"{model}.safetensors")
    recipe = file.with_name(_RECIPE)
    if recipe.is_file() and read_yaml(recipe).get("weights_sha256") == file_sha256(file):
        artifact.add_file(str(recipe))
    return artifact


def _name(kind: str, file: Path) -> str:
    return f"{kind}-{file_sha256(file)[:12]}"


def _use(run: "wandb.Run", artifact: "wandb.Artifact") -> None:
    # What `use_artifact` does with a new artifact. That refuses to run offline, since it goes on
    # to wait for the server.
    if not run.disabled:
        run._log_artifact(artifact, is_user_created=True, use_after_commit=True)
