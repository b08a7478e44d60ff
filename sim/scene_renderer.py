"""Renders core.scene's scenes with MuJoCo, which needs neither a GPU nor a display."""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property

import cv2
import numpy as np

from ..core.arrays import Array, Image
from ..core.errors import ShowonceError
from ..core.geometry import OPENCV_T_OPENGL
from ..core.scene import SHADOWLESS_RADIUS_M, Material, Part, Rendering, Scene, View
from ..core.system import missing_library_error
from .engine import mujoco, placement

_NEAR_M, _FAR_M = 0.01, 20.0
# A shadow map's reach from the origin in metres, and its pixels. Near its edge it speckles.
_CLOSE_SHADOWS, _WIDE_SHADOWS = (0.45, 512), (1.2, 768)
_MAX_LIGHTS = 8  # OpenGL's limit
_SHOWN_GROUP, _HIDDEN_GROUP = 0, 5
_GAMMA = 2.2


def _add_material(spec: mujoco.MjSpec, name: str, material: Material) -> None:
    gloss = 1 - material.roughness
    added = spec.add_material(name=name, shininess=0.05 + gloss**2)
    added.specular = 0.5 * gloss**2 + 0.4 * material.metallic
    if material.texture is None:
        added.rgba = [*material.colour, 1]
        return
    height_px, width_px = material.texture.shape[:2]
    texture = spec.add_texture(
        name=name,
        type=mujoco.mjtTexture.mjTEXTURE_2D,
        width=width_px,
        height=height_px,
        nchannel=3,
        colorspace=mujoco.mjtColorSpace.mjCOLORSPACE_LINEAR,  # lit as stored, like the colours
    )
    texture.data = material.texture[::-1].tobytes()  # OpenGL's first row is v = 0
    added.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name


def _add_mesh(spec: mujoco.MjSpec, name: str, part: Part) -> None:
    spare = ((0, max(0, 4 - len(part.vertices_m))), (0, 0))  # MuJoCo wants four vertices
    spec.add_mesh(
        name=name,
        uservert=np.pad(part.vertices_m, spare, "edge").ravel().tolist(),
        usertexcoord=np.pad(part.uv, spare, "edge").ravel().tolist(),
        userface=part.faces.ravel().tolist(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,  # parts need not enclose a volume
        smoothnormal=True,
    )


def _compile(scene: Scene, shadows: tuple[float, int]) -> mujoco.MjModel:
    """Body i + 1 is model i, and the last body carries the camera."""
    spec, K, width_px, height_px = mujoco.MjSpec(), scene.K, scene.width_px, scene.height_px
    for index, model in enumerate(scene.models):
        body = spec.worldbody.add_body(mocap=True)
        for number, part in enumerate(model.parts):
            name = f"{index}.{number}"
            _add_material(spec, name, part.material)
            _add_mesh(spec, name, part)
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_MESH,
                meshname=name,
                material=name,
                contype=0,
                conaffinity=0,
            )
    spec.worldbody.add_body(mocap=True).add_camera(
        **placement(OPENCV_T_OPENGL),
        resolution=[width_px, height_px],
        sensor_size=[1, 1],
        focal_pixel=[K[0, 0], K[1, 1]],
        principal_pixel=[(width_px - 1) / 2 - K[0, 2], (height_px - 1) / 2 - K[1, 2]],
    )
    spec.stat.extent = 1  # the lengths below are multiples of it
    visual = spec.visual
    visual.map.znear, visual.map.zfar = _NEAR_M, _FAR_M
    visual.map.shadowclip, visual.quality.shadowsize = shadows
    visual.global_.offwidth, visual.global_.offheight = width_px, height_px
    visual.quality.offsamples = 0
    visual.quality.numslices = visual.quality.numstacks = 4  # of built-in shapes, which are unused
    return spec.compile()


def _set_lights(scene: mujoco.MjvScene, view: View) -> None:
    """Distant lamps. Only the strongest casts a shadow, since each shadow is two more passes."""
    if len(view.lights) >= _MAX_LIGHTS:
        raise ShowonceError(f"MuJoCo renders at most {_MAX_LIGHTS - 1} lights in a view.")
    lamps = sorted(view.lights, key=lambda lamp: -lamp.strength)
    direct = np.array([lamp.strength * np.array(lamp.colour) for lamp in lamps]).reshape(-1, 3)
    # MuJoCo adds light up in sRGB, so match the full shade and the full light there.
    shade = np.array(view.ambient) ** (1 / _GAMMA)
    full = (view.ambient + direct.sum(axis=0)) ** (1 / _GAMMA)
    direct *= (full - shade) / np.maximum(direct.sum(axis=0), 1e-9)
    sources = [((0.0, 0.0, 1.0), shade, np.zeros(3))]
    sources += [(lamp.position_m, np.zeros(3), direct[i]) for i, lamp in enumerate(lamps)]
    scene.nlight = len(sources)
    for index, (position_m, ambient, diffuse) in enumerate(sources):
        light = scene.lights[index]
        light.type, light.headlight = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, False
        light.pos, light.dir = position_m, -np.array(position_m) / np.linalg.norm(position_m)
        light.ambient, light.diffuse, light.specular = ambient, diffuse, diffuse
        light.castshadow = index == 1 and lamps[0].radius_m < SHADOWLESS_RADIUS_M


def _new_gl_context() -> mujoco.GLContext:
    try:
        return mujoco.GLContext(1, 1)  # pictures go to a scene's own offscreen buffer
    except (ImportError, RuntimeError) as error:
        raise missing_library_error(error) from error


class LoadedScene:
    """A scene's models, loaded once, for rendering any number of views. Close it after use."""

    def __init__(
        self, scene: Scene, wide: bool = False, gl: mujoco.GLContext | None = None
    ) -> None:
        """`wide` spreads coarser shadows over a whole table, for a camera that sees all of it.

        Scenes that share a `gl` context also share its compiled shaders.
        """
        self._model = _compile(scene, _WIDE_SHADOWS if wide else _CLOSE_SHADOWS)
        self._data = mujoco.MjData(self._model)
        self._focal_lengths = self._model.cam_intrinsic[0, :2].copy()
        self._object_count = scene.object_count
        self._size_px = (scene.width_px, scene.height_px)
        self._scene = mujoco.MjvScene(self._model, maxgeom=self._model.ngeom + 1)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = False  # scans have open shells
        self._camera = mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._gl, self._owns_gl = gl or _new_gl_context(), gl is None
        try:
            self._gl.make_current()
            self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        except (RuntimeError, mujoco.FatalError) as error:
            raise missing_library_error(error) from error
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)

    def image(self, view: View, shrink: int = 1) -> Image:
        """The picture alone, with its sides divided by `shrink`."""
        self._arrange(view)
        return self._draw(shrink, segment=False)

    def render(self, view: View) -> Rendering:
        """The picture and its instances."""
        return Rendering(self.image(view), self.instances(view))

    def instances(self, view: View) -> Array:
        """uint8: each pixel's object, counted from 1, or 0 for scenery."""
        self._arrange(view)
        # Each geom is drawn in the colour that spells its place in the scene plus one.
        places = self._draw(1, segment=True).astype(np.int32) @ np.array([1, 1 << 8, 1 << 16])
        geoms = [self._scene.geoms[index].objid for index in range(self._scene.ngeom)]
        numbers = np.array([0, *self._model.geom_bodyid[geoms]])
        numbers[numbers > self._object_count] = 0
        return np.asarray(numbers.astype(np.uint8)[places])

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        if self._owns_gl:
            self._gl.free()

    def _arrange(self, view: View) -> None:
        poses = [*view.world_T_models, view.world_T_camera]
        for index, pose in enumerate(poses):
            if pose is not None:
                self._data.mocap_pos[index] = pose[:3, 3]
                mujoco.mju_mat2Quat(self._data.mocap_quat[index], pose[:3, :3].flatten())
        groups = np.array([_HIDDEN_GROUP if pose is None else _SHOWN_GROUP for pose in poses])
        self._model.geom_group = groups[self._model.geom_bodyid - 1]
        self._model.cam_intrinsic[0, :2] = view.zoom * self._focal_lengths
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        everything, options = mujoco.mjtCatBit.mjCAT_ALL, mujoco.MjvOption()
        mujoco.mjv_updateScene(
            self._model, self._data, options, None, self._camera, everything, self._scene
        )
        _set_lights(self._scene, view)

    def _draw(self, shrink: int, segment: bool) -> Image:
        width_px, height_px = (side // shrink for side in self._size_px)
        area = mujoco.MjrRect(0, 0, width_px, height_px)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = segment
        self._scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = segment
        pixels = np.empty((height_px, width_px, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(area, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, area, self._context)
        return cv2.flip(pixels, 0)


class MujocoRenderer:
    """A core.scene.Renderer: far faster than Blender, with hard shadows and no bounced light."""

    @cached_property
    def _gl(self) -> mujoco.GLContext:
        return _new_gl_context()

    def render(self, scene: Scene) -> list[Rendering]:
        with closing(LoadedScene(scene)) as loaded:
            return [loaded.render(view) for view in scene.views]

    def stills(self, scene: Scene) -> list[Image]:
        with closing(LoadedScene(scene, wide=True, gl=self._gl)) as loaded:
            # A slight blur softens the jagged edges, where multisampling would double the time.
            return [cv2.GaussianBlur(loaded.image(view), (3, 3), 0.5) for view in scene.views]

    def images(self, scene: Scene) -> Iterator[Image]:
        with closing(LoadedScene(scene, wide=True)) as loaded:
            yield from map(loaded.image, scene.views)
