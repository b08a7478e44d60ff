"""Distinct images a second from `showonce generate kind=pairs`, beside a plain BlenderProc script.

    python benchmarks/rendering.py [counts=[10,50]] [cores=2] [seed=N]

Ours is the whole command with its default settings, from starting Python to the last shard. The
peer (rendering_peer.py) has the same scenes, size, views, masks and cores, with a process on each.
It is too slow to make them all, so its rate comes from the first few. That rate includes scene
set-up but, in its favour, neither starting Blender nor waiting for its slowest process.
"""

import resource
import subprocess
import sys
import tarfile
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.errors import ShowonceError

PEER = Path(__file__).with_name("rendering_peer.py")
SHOWONCE = (sys.executable, "-m", "showonce")


@dataclass
class Settings:
    counts: list[int] = field(default_factory=lambda: [10, 50])  # scenes of four pictures
    cores: int = 2
    seed: int = 0
    default_scenes: int = 1  # per core, for the peer with BlenderProc's defaults
    quick_scenes: int = 4  # per core, for the peer at 16 samples


@dataclass(frozen=True)
class Rate:
    """Images a second. Only the processor's seconds mean anything on a busy machine."""

    clock: float
    processor: float


def finished(*words: object) -> str:
    """Runs a command, and gives what it said on stderr."""
    line = [str(word) for word in words]
    done = subprocess.run(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise ShowonceError(f"{' '.join(line)} failed:\n{done.stderr[-2000:]}")
    return done.stderr


def peer_shard(
    file: Path, split: str, scenes: range, samples: int, seed: int
) -> tuple[float, float]:
    """Renders it on one core, and gives the seconds on the clock and of the processor."""
    words = (file, split, scenes.start, scenes.stop, samples, 1, f"seed={seed}")
    clock_s, processor_s = finished(sys.executable, PEER, *words).splitlines()[-1].split()
    return float(clock_s), float(processor_s)


def _distinct_images(shards: Iterable[Path]) -> int:
    images = set()
    for shard in shards:
        with tarfile.open(shard) as archive:
            images |= {archive.extractfile(m).read() for m in archive if m.name.endswith(".jpg")}
    return len(images)


def _children_s() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def our_rate(settings: Settings, count: int) -> Rate:
    with TemporaryDirectory() as out:
        words = (f"count={count}", f"seed={settings.seed}", f"workers={settings.cores}")
        start_s, used_s = time.perf_counter(), _children_s()
        finished(*SHOWONCE, "generate", "kind=pairs", f"out={out}", *words)
        clock_s, processor_s = time.perf_counter() - start_s, _children_s() - used_s
        images = _distinct_images(Path(out).glob("*.tar"))
    return Rate(images / clock_s, images / processor_s)


def peer_rate(settings: Settings, samples: int, scenes: int) -> Rate:
    def share(core: int) -> tuple[int, float, float]:
        with TemporaryDirectory() as out:
            file, mine = Path(out, "peer.tar"), range(core * scenes, (core + 1) * scenes)
            seconds = peer_shard(file, "train", mine, samples, settings.seed)
            return _distinct_images([file]), *seconds

    with ThreadPoolExecutor(settings.cores) as pool:
        shares = list(pool.map(share, range(settings.cores)))
    images, _, processor_s = map(sum, zip(*shares, strict=True))
    return Rate(sum(count / clock_s for count, clock_s, _ in shares), images / processor_s)


def compare(settings: Settings) -> str:
    """A Markdown table of rates and ratios, all from this run."""
    peers = {
        "BlenderProc, defaults": peer_rate(settings, 0, settings.default_scenes),
        "BlenderProc, 16 samples, no denoiser": peer_rate(settings, 16, settings.quick_scenes),
    }
    lines = [
        "| 256x192, with masks | Images a second | Times the defaults | Times 16 samples |",
        "| --- " * 4 + "|",
        *(f"| {name} | {rate.clock:.3g} | | |" for name, rate in peers.items()),
    ]
    for count in settings.counts:
        ours = our_rate(settings, count)
        ratios = " | ".join(
            f"{ours.clock / peer.clock:.1f} ({ours.processor / peer.processor:.1f} in CPU time)"
            for peer in peers.values()
        )
        lines.append(f"| `generate kind=pairs count={count}` | {ours.clock:.3g} | {ratios} |")
    return "\n".join(lines)


def main(argv: Sequence[str]) -> None:
    print(compare(load_settings(Settings, argv)))


if __name__ == "__main__":
    sys.exit(run(main))
