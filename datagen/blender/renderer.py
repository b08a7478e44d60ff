"""The `Renderer` that draws with BlenderProc."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.arrays import Image
from ...core.geometry import OPENCV_T_OPENGL
from ...core.scene import Rendering, Scene
from ..patching import SHRINK, PatchedPicture
from .process import INSIDE, BlenderProcess


class BlenderRenderer:
    """`turn` chooses among the GPUs, and `script` is what runs in Blender."""

    def __init__(
        self,
        scratch: Path,
        samples_per_pixel: int,
        threads: int,
        turn: int,
        script: Path = INSIDE / "stage.py",
    ) -> None:
        settings = str(scratch), samples_per_pixel, threads, turn, OPENCV_T_OPENGL
        self.process = BlenderProcess(script, *settings)

    def render(self, scene: Scene) -> list[Rendering]:
        return [Rendering(*arrays) for arrays in self.process.call("render", scene)]

    def stills(self, scene: Scene) -> list[Image]:
        return list(self.process.call("stills", scene))

    def images(self, scene: Scene) -> Iterator[Image]:
        self.process.call("begin_clip", scene)
        picture = PatchedPicture(scene.width_px, scene.height_px)
        draw = partial(self.process.call, "picture")
        for view in scene.views:
            self.process.call("move", view)
            yield picture.update(draw((0, 0, scene.width_px, scene.height_px), SHRINK), draw)

    def close(self) -> None:
        self.process.close()


def count_gpus() -> int:
    with (
        TemporaryDirectory(prefix="showonce-") as scratch,
        closing(BlenderRenderer(Path(scratch), 1, 1, 0)) as renderer,
    ):
        return int(renderer.process.call("gpu_count"))
