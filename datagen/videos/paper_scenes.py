"""The human-imitation paper's clips: one of five objects is moved, left alone, and moved again."""

from numpy.random import Generator

from ...core.errors import ShowonceError
from ...core.geometry import make_pose
from ...core.scene import Model
from ..assets import Assets, restricted
from ..settings import VideoSettings
from .sampling import hand_sized_object, is_hand_sized, random_arrangement, table_of
from .script import Performance, perform
from .tables import Prop

_OBJECTS, _MOVES, _TRIES = 5, 2, 100


def _models(rng: Generator, assets: Assets, turn: int) -> list[Model]:
    """The one to move comes first. Meshes take turns at that, and keep their own looks."""
    if not assets.meshes:
        return [hand_sized_object(rng) for _ in range(_OBJECTS)]
    first = turn % len(assets.meshes)
    others = [index for index in rng.permutation(len(assets.meshes)).tolist() if index != first]
    models = map(assets.mesh, [first, *others[: _OBJECTS - 1]])
    moved, *rest = sorted(models, key=lambda model: not is_hand_sized(model))
    return [moved if is_hand_sized(moved) else hand_sized_object(rng), *rest]


def paper_performance(
    rng: Generator, assets: Assets, settings: VideoSettings, turn: int
) -> Performance:
    models = _models(rng, assets, turn)[: _OBJECTS if settings.randomise.distractors else 1]
    for _ in range(_TRIES):
        arrangement = random_arrangement(rng, settings.width_px, settings.height_px)
        for model in models:
            arrangement.add(Prop(restricted(model, settings.randomise), make_pose()))
        if len(arrangement.props) < len(models):
            continue
        moves = [move for _ in range(_MOVES) if (move := arrangement.move(0))]
        if len(moves) == _MOVES:
            table = table_of(arrangement, arrangement.random_edge_y_m(), moves)
            cut = rng.random() < settings.cut_share
            return perform(rng, table, moves, cut, settings.min_duration_s, always_retreats=True)
    names = ", ".join(model.name for model in models)
    raise ShowonceError(f"scenes=paper cannot fit {names} on one table. Give smaller meshes.")
