"""Weights and data manifests as W&B artifacts. W&B is imported only when it is needed.

An artifact is named after its content, so the run that made some weights and every run that uses
them name the same one, even if all of them were offline.
"""

import re
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..configs.loader import read_yaml
from ..core.errors import ShowonceError
from ..core.provenance import file_sha256
from ..core.shards import MANIFEST_NAME, Manifest
from ..core.weights_files import RECIPE_NAME, shipped_weights, weights_file
from .tracking import is_online

if TYPE_CHECKING:
    import wandb

SCHEME, SHIPPED = "wandb://", "shipped"
_downloaded: dict[Path, wandb.Artifact] = {}  # by folder


def local_weights(given: str | Path, model: str) -> Path:
    """The model's file, from a file, a run's folder, `shipped` or `wandb://…`."""
    if given == SHIPPED:
        return shipped_weights(model)
    if not str(given).startswith(SCHEME):
        return weights_file(Path(given).expanduser(), model)
    file = weights_file(_download(str(given)), model)
    checkpoint = file.with_suffix(".ckpt")  # the input of a run that was given one
    return checkpoint if checkpoint.is_file() else file


def portable_weights(given: str | None) -> str | None:
    """The setting, in a form that means the same in any working folder."""
    if not given or given == SHIPPED or given.startswith(SCHEME):
        return given
    return str(Path(given).expanduser().resolve())


@cache  # an alias such as `latest` must not move in the middle of a run
def _download(address: str) -> Path:
    name = address.removeprefix(SCHEME)
    if name.count("/") != 2 or not all(name.split("/")):
        raise ShowonceError(f"{address} must have the form {SCHEME}entity/project/name:alias.")

    import wandb

    if not is_online():
        raise ShowonceError(
            f"{address} is a W&B artifact, but W&B is offline. Do `wandb login` and set "
            f"WANDB_MODE=online, or give the folder that `wandb artifact get {name}` fetches."
        )
    try:
        artifact = wandb.Api().artifact(name if ":" in name else f"{name}:latest", "model")
        folder = Path(wandb.env.get_cache_dir(), "showonce", artifact.digest)
        artifact.download(str(folder))
    except (wandb.Error, ValueError) as error:
        raise ShowonceError(f"Cannot fetch {address}: {error}") from error
    _downloaded[folder] = artifact
    return folder


def use_data(run: wandb.Run, manifests: Iterable[Manifest]) -> None:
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


def use_weights(run: wandb.Run, model: str, given: str | Path | None) -> None:
    """Records the weights, if there are any, as an input of the run."""
    if given is None:
        return
    file = local_weights(given, model)
    if file.parent in _downloaded:
        run.use_artifact(_downloaded[file.parent])
    else:
        _use(run, _weights_artifact(model, file))


def log_weights(run: wandb.Run, model: str, file: Path) -> None:
    """Records the weights as the run's output, and their metrics as its summary.

    W&B would summarise by the last validation, whose weights may not be the ones that are kept.
    """
    run.log_artifact(_weights_artifact(model, file), aliases=[f"run-{run.id}"])
    run.summary.update(read_yaml(file.with_name(RECIPE_NAME))["metrics"])


def _weights_artifact(model: str, file: Path) -> wandb.Artifact:
    import wandb

    artifact = wandb.Artifact(_name(model, file), "model")
    # W&B copies what may change before it is synced.
    policy: Any = "immutable" if file == shipped_weights(model) else "mutable"
    artifact.add_file(str(file), f"{model}{file.suffix}", policy=policy)
    if recipe := recipe_of(file, file.parent):
        artifact.add_file(str(recipe), RECIPE_NAME)
    return artifact


def recipe_of(weights: Path, folder: Path) -> Path | None:
    """The folder's recipe, if it is of these very weights."""
    digest = file_sha256(weights)
    for path in filter(Path.is_file, (folder / RECIPE_NAME, folder / f"{weights.stem}.yaml")):
        if read_yaml(path, resolve=False).get("weights_sha256") == digest:
            return path
    return None


def _name(kind: str, file: Path) -> str:
    allowed = re.sub(r"[^\w.-]", "_", kind, flags=re.ASCII)  # a user's own kind may be any text
    return f"{allowed}-{file_sha256(file)[:12]}"


def _use(run: wandb.Run, artifact: wandb.Artifact) -> None:
    # What `use_artifact` does with a new artifact. That refuses to run offline, since it goes on
    # to wait for the server.
    if not run.disabled:
        run._log_artifact(artifact, is_user_created=True, use_after_commit=True)
