"""What planning takes long over, kept so that another action model need not wait for it again."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ...core.arrays import Array
from ...core.errors import ShowonceError
from ...core.files import write_atomically
from ...perception.video.watched import Watched, decode_watched, encode_watched
from ...policies.video.describing import decode_plan, encode_plan
from ...policies.video.plan import Plan

_WATCHED_FILE, _FEATURES_FILE, _GROUNDED_FILE = "watched.json", "features.npz", "grounded.json"


@dataclass(frozen=True)
class Measured:
    watched: Watched
    features: dict[str, Array]  # by kind
    grounded: Plan  # with table positions, and only the doubts about those

    def placed(self, plan: Plan) -> Plan:
        """A plan in pixels, with these positions. An action model changes only a move's times."""
        moves = (
            replace(grounded, grasp_s=move.grasp_s, release_s=move.release_s)
            for move, grounded in zip(plan.moves, self.grounded.moves, strict=True)
        )
        return replace(plan, moves=tuple(moves), doubts=plan.doubts + self.grounded.doubts)

    def save(self, folder: Path) -> None:
        np.savez(stored := io.BytesIO(), allow_pickle=False, **self.features)
        write_atomically(folder / _FEATURES_FILE, stored.getvalue())
        write_atomically(folder / _WATCHED_FILE, encode_watched(self.watched))
        write_atomically(folder / _GROUNDED_FILE, encode_plan(self.grounded))


def load_measured(folder: Path) -> Measured:
    try:
        watched = decode_watched((folder / _WATCHED_FILE).read_bytes())
        grounded = decode_plan((folder / _GROUNDED_FILE).read_bytes())
        with np.load(folder / _FEATURES_FILE, allow_pickle=False) as stored:
            return Measured(watched, dict(stored), grounded)
    except (OSError, ValueError, EOFError, BadZipFile, ShowonceError) as error:
        raise ShowonceError(
            f"Cannot reuse {folder}: {str(error).rstrip('.')}. "
            "Let that run finish, or leave out reuse."
        ) from error
