"""Weights & Biases runs that never prompt, and never hide a crash."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wandb

from ..core.provenance import code_version


def plain(value: Any) -> Any:
    """Nested settings with only JSON's types in them."""
    return json.loads(json.dumps(value, default=str))


@contextmanager
def tracked_run(
    out: Path, job_type: str, config: dict[str, Any], run_id: str | None = None
) -> Iterator[wandb.Run]:
    """A run stored in `out`/wandb, and online too if the user is logged in.

    `run_id` continues an earlier run. W&B's own variables (WANDB_MODE, WANDB_PROJECT,
    WANDB_ENTITY, …) apply as usual.
    """
    out.mkdir(parents=True, exist_ok=True)
    defaults = wandb.setup().settings
    online = defaults.mode == "online" and wandb.login(prompt=False, verify=False)
    run = wandb.init(
        project=defaults.project or "showonce",
        name=defaults.run_name or out.resolve().name,
        job_type=job_type,
        dir=out,
        config=plain(config) | {"code_version": code_version()},
        mode="offline" if defaults.mode == "online" and not online else None,
        id=run_id,
        resume="allow" if run_id and online else None,
        settings=wandb.Settings(silent=not online, console="off"),
    )
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code=exit_code)
