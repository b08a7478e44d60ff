"""The peer of `showonce generate`: a plain BlenderProc script, in the manner of its examples.

    python benchmarks/rendering_peer.py FILE SPLIT FIRST STOP SAMPLES THREADS [key=value ...]

It renders scenes FIRST to STOP of `kind=pairs` into one shard, with a keyframe for each view and
instance masks. SAMPLES=0 keeps BlenderProc's defaults; any other number turns the denoiser off.
In its favour, it takes meshes from memory and not from files, and writes JPEG and not HDF5. Its
last line on stderr gives the seconds, on the clock and of the processor, since Blender was ready.
"""

import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from showonce.configs.loader import load_settings
from showonce.core.arrays import Array
from showonce.core.pairs import encode_pairs
from showonce.core.shards import write_shard
from showonce.datagen.assets import assets_by_split
from showonce.datagen.blender.renderer import BlenderRenderer
from showonce.datagen.pair_scenes import sample_pair_scene
from showonce.datagen.settings import PairSettings

SCRIPT = Path(__file__).with_name("rendering_peer_stage.py")


def _clocks_s(peer: BlenderRenderer) -> Array:
    processor_s = peer.process.call("processor_s") + time.process_time()
    return np.array([time.perf_counter(), processor_s])


def main(file: str, split: str, *arguments: str) -> None:
    first, stop, samples, threads = map(int, arguments[:4])
    settings = load_settings(PairSettings, [f"out={Path(file).parent}", *arguments[4:]])
    assets = assets_by_split(settings)[split]
    with (
        TemporaryDirectory() as scratch,
        closing(BlenderRenderer(Path(scratch), samples, threads, 0, SCRIPT)) as peer,
    ):
        started_s = _clocks_s(peer)
        scenes = ((i, sample_pair_scene(settings, assets, split, i)) for i in range(first, stop))
        rendered = (
            (f"{split}-{index:08d}", encode_pairs(scene, peer.render(scene)))
            for index, scene in scenes
        )
        write_shard(Path(file), split, rendered)
        print(*_clocks_s(peer) - started_s, file=sys.stderr, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
