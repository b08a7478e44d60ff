"""Rigid bodies described once, for both the physics and the pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Pose
from ..core.geometry import make_pose, rotation_vector
from ..core.objects.shapes import circle, lathe, merge, moved, prism, rectangle
from ..core.scene import Material, Model, Part
from .engine import mujoco, placement

_SHAPE = mujoco.mjtGeom
_HULL_VERTICES = 96


@dataclass(frozen=True, eq=False)
class Piece:
    """How a convex piece of a body looks, and the shape with which it collides."""

    parts: Sequence[Part]
    shape: mujoco.mjtGeom | None  # None for a decoration
    size_m: Sequence[float] = (0, 0, 0)  # in MuJoCo's sense for the shape
    body_T_piece: Pose = field(default_factory=make_pose)
    friction: float | None = None  # if given, it holds whatever the piece touches
    corners_m: Array | None = None  # of a hull that is not that of `parts`

    def at(self, position_m: ArrayLike, rotvec_rad: ArrayLike = (0, 0, 0)) -> Piece:
        return replace(self, body_T_piece=make_pose(position_m, rotvec_rad) @ self.body_T_piece)

    def with_friction(self, friction: float) -> Piece:
        return replace(self, friction=friction)

    def decorative(self) -> Piece:
        return replace(self, shape=None)

    @property
    def placed_parts(self) -> list[Part]:
        return moved(self.parts, self.body_T_piece[:3, 3], rotation_vector(self.body_T_piece))


def box(size_m: tuple[float, float, float], side: Material, top: Material | None = None) -> Piece:
    """A box that stands on z = 0."""
    width_m, depth_m, height_m = size_m
    parts = moved(prism(rectangle(width_m, depth_m), height_m, side, top), (0, 0, -height_m / 2))
    return Piece(parts, _SHAPE.mjGEOM_BOX, [side_m / 2 for side_m in size_m]).at(
        (0, 0, height_m / 2)
    )


def cylinder(
    radius_m: float, height_m: float, side: Material, top: Material | None = None
) -> Piece:
    """A cylinder that stands on z = 0."""
    parts = moved(prism(circle(radius_m), height_m, side, top), (0, 0, -height_m / 2))
    return Piece(parts, _SHAPE.mjGEOM_CYLINDER, (radius_m, height_m / 2, 0)).at(
        (0, 0, height_m / 2)
    )


def ball(radius_m: float, material: Material) -> Piece:
    angles = np.linspace(0, np.pi, 11)
    profile_m = radius_m * np.column_stack([np.sin(angles).round(9), -np.cos(angles)])
    return Piece(lathe(profile_m, material), _SHAPE.mjGEOM_SPHERE, (radius_m, 0, 0))


def hull(parts: Sequence[Part]) -> Piece:
    """Any shape, which collides as its convex hull."""
    return Piece(parts, _SHAPE.mjGEOM_MESH)


def hidden_hull(points_m: Array) -> Piece:
    """The convex hull of some points, which collides but is not drawn."""
    return Piece((), _SHAPE.mjGEOM_MESH, corners_m=points_m)


@dataclass(frozen=True, eq=False)
class Body:
    """Pieces that move as one. `joint` holds MuJoCo's attributes; without it the body is fixed."""

    name: str
    pieces: Sequence[Piece]
    mass_kg: float
    parent_T_body: Pose = field(default_factory=make_pose)
    joint: Mapping[str, Any] | None = None
    children: Sequence[Body] = ()
    inertia: tuple[Pose, Array] | None = None  # principal axes and moments; else the pieces'

    def placed(self, parent_T_body: Pose, free: bool = False) -> Body:
        joint = {"type": mujoco.mjtJoint.mjJNT_FREE} if free else self.joint
        return replace(self, parent_T_body=parent_T_body, joint=joint)

    def tree(self) -> Iterator[Body]:
        yield self
        for child in self.children:
            yield from child.tree()

    @property
    def model(self) -> Model:
        """This body's look, without its children."""
        parts = [part for piece in self.pieces for part in piece.placed_parts]
        return Model(self.name, tuple(merge(parts)))


def slide(axis: ArrayLike, low_m: float, high_m: float, **attributes: float) -> dict[str, Any]:
    return {
        "type": mujoco.mjtJoint.mjJNT_SLIDE,
        "axis": axis,
        "range": [low_m, high_m],
        **attributes,
    }


def hinge(axis: ArrayLike, low_rad: float, high_rad: float, **attributes: float) -> dict[str, Any]:
    return slide(axis, low_rad, high_rad, **attributes) | {"type": mujoco.mjtJoint.mjJNT_HINGE}


def _add_piece(spec: mujoco.MjSpec, body: mujoco.MjsBody, piece: Piece) -> mujoco.MjsGeom:
    geom = body.add_geom(type=piece.shape, size=piece.size_m, **placement(piece.body_T_piece))
    if piece.shape == _SHAPE.mjGEOM_MESH:
        geom.meshname = f"hull{len(spec.meshes)}"
        drawn = Model("", tuple(piece.parts))
        corners_m = drawn.vertices_m if piece.corners_m is None else piece.corners_m
        vertices_m: Array = np.unique(corners_m.round(7), axis=0)
        spec.add_mesh(
            name=geom.meshname, uservert=vertices_m.ravel().tolist(), maxhullvert=_HULL_VERTICES
        )
    if piece.shape == _SHAPE.mjGEOM_SPHERE:
        geom.condim = 6  # adds rolling friction, without which a ball never comes to rest
    if piece.friction is not None:
        geom.friction[0], geom.priority = piece.friction, 1
    return geom


def add_body(spec: mujoco.MjSpec, parent: mujoco.MjsBody, body: Body, of_robot: bool) -> None:
    """Adds a body and its children. Each joint takes the name of its body."""
    added = parent.add_body(name=body.name, **placement(body.parent_T_body))
    added.gravcomp = float(of_robot)  # as an industrial arm's controller does
    if body.inertia is not None:
        added.explicitinertial, added.mass, added.inertia = True, body.mass_kg, body.inertia[1]
        added.ipos, added.iquat = placement(body.inertia[0]).values()
    if body.joint is not None:
        attributes = dict(body.joint)
        joint = added.add_joint(name=body.name, type=attributes.pop("type"))
        for key, value in attributes.items():
            setattr(joint, key, [value, 0, 0] if key in ("damping", "stiffness") else value)
    solid = [piece for piece in body.pieces if piece.shape is not None]
    for piece in solid:
        geom = _add_piece(spec, added, piece)
        geom.mass = body.mass_kg / len(solid)
        geom.contype, geom.conaffinity = (2, 1) if of_robot else (1, 3)  # no self-collision
    for child in body.children:
        add_body(spec, added, child, of_robot)
