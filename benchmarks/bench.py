"""Times every command and public function on a small and a large input: `make bench`.

    python benchmarks/bench.py [out=runs/bench] [only=train,plan] [seed=N]

The inputs are drawn from a new seed, so nothing has been tuned to them. Results are kept in `out`
as they come: the same command continues, and `only` times again the rows that hold those words.
When every row is there, it rewrites the table in docs/speed.md.
"""

import json
import os
import re
import secrets
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from subprocess import CalledProcessError

import bench_commands
import bench_functions
from bench_inputs import Inputs
from bench_timing import Case, Timing

from showonce.commands.main import run
from showonce.configs.loader import load_settings
from showonce.core.errors import ShowonceError
from showonce.core.files import write_atomically

CASES = [*bench_commands.CASES, *bench_functions.CASES]
PAGE = Path(__file__).parents[1] / "docs/speed.md"
_TABLE = re.compile(r"(?<=<!-- make bench -->\n).*(?=<!-- end -->)", re.DOTALL)


@dataclass
class Settings:
    out: Path = Path("runs/bench")
    only: list[str] = field(default_factory=list)
    seed: int | None = None  # default: that of the results in `out`, or a new one


def _duration(seconds: float) -> str:
    return f"{1e3 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def row(case: Case, timings: Sequence[Timing]) -> str:
    cells = [case.name]
    for size, timing in zip(case.sizes, timings, strict=True):
        cells += [case.unit.format(size), _duration(timing.seconds)]
    cells.append(f"{timings[1].seconds / timings[0].seconds:.1f}")
    peaks_mb = [timing.peak_mb for timing in timings]
    cells.append(", ".join(f"{mb / 1e3:.1f}" for mb in peaks_mb) if all(peaks_mb) else "")
    return f"| {' | '.join(cells)} |"


def table(seed: int, rows: dict[str, list[Timing]]) -> str:
    cores = len(os.sched_getaffinity(0))
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    return "\n".join(
        [
            f"Seed {seed}, on {cores} cores ({', '.join(processor)}).\n",
            "| Work | Small input | Time | Large input | Time | Ratio | Peak GB |",
            "| --- " * 7 + "|",
            *(row(case, rows[case.name]) for case in CASES),
            "",
        ]
    )


def main(argv: Sequence[str]) -> None:
    settings = load_settings(Settings, argv)
    os.environ["WANDB_MODE"] = "offline"
    file = settings.out / "results.json"
    kept = json.loads(file.read_text()) if file.exists() else {"seed": secrets.randbelow(10**6)}
    if settings.seed not in (None, kept["seed"]):
        kept = {"seed": settings.seed}
    inputs = Inputs(settings.out.resolve() / str(kept["seed"]), kept["seed"])
    inputs.folder.mkdir(parents=True, exist_ok=True)
    rows, failed = kept.setdefault("rows", {}), []
    for case in CASES:
        asked = any(word in case.name for word in settings.only)
        if asked or not (settings.only or case.name in rows):
            try:
                timings = [case.time(inputs, size) for size in case.sizes]
            except (ShowonceError, CalledProcessError) as error:
                print(f"{case.name}: {error}", file=sys.stderr)
                failed.append(case.name)
                continue
            rows[case.name] = [asdict(timing) for timing in timings]
            write_atomically(file, json.dumps(kept, indent=1).encode())
            print(row(case, timings), flush=True)
    if failed:
        raise ShowonceError(f"These failed, as said above: {', '.join(failed)}.")
    if all(case.name in rows for case in CASES):
        text = table(inputs.seed, {name: [Timing(**t) for t in row] for name, row in rows.items()})
        PAGE.write_text(_TABLE.sub(lambda _: text, PAGE.read_text()))
        print(f"Wrote the table in {PAGE}")


if __name__ == "__main__":
    sys.exit(run(main))
