"""Weights & Biases runs that never prompt, and never hide a crash."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from ..configs.loader import plain
from ..core.provenance import code_version
from .termination import Terminated

if TYPE_CHECKING:
    import wandb

PROJECT = "showonce"
_PATIENCE_S = 3.0
_open_runs: list[wandb.Run] = []


def is_online() -> bool:
    """Whether the user is logged in, has chosen no other mode, and can reach the server."""
    import wandb

    settings = wandb.setup().settings
    if settings.mode != "online" or not wandb.login(prompt=False, verify=False):
        return False
    return bool(settings.sweep_id) or _answers(settings.base_url)  # an agent has just reached it


@cache
def _answers(url: str) -> bool:
    """A cluster's nodes often share the user's login but have no internet."""
    import ssl
    from urllib.error import HTTPError
    from urllib.request import Request, urlopen

    answered: list[bool] = []

    def ask() -> None:
        try:
            urlopen(Request(url, method="HEAD"), timeout=_PATIENCE_S).close()
            answered.append(True)
        except OSError as error:  # a refusal or a private certificate is an answer too
            if isinstance(error, HTTPError) or isinstance(error.__context__, ssl.SSLError):
                answered.append(True)

    asking = threading.Thread(target=ask, daemon=True)  # looking up a name has no time-out
    asking.start()
    asking.join(_PATIENCE_S)
    if not answered:
        print(f"{url} does not answer, so W&B is offline. `wandb sync` later.", file=sys.stderr)
    return bool(answered)


@contextmanager
def tracked_run(
    out: Path,
    job_type: str,
    config: dict[str, Any],
    run_id: str | None = None,
    group: str | None = None,
) -> Iterator[wandb.Run]:
    """A run stored in `out`/wandb, and online too if the user is logged in.

    `run_id` continues an earlier run. W&B's own variables (WANDB_MODE, WANDB_PROJECT,
    WANDB_RUN_GROUP, …) apply as usual. Inside another tracked run, it is that run.
    """
    out.mkdir(parents=True, exist_ok=True)
    if _open_runs:
        cast(Any, _open_runs[0].config).update({job_type: plain(config)}, allow_val_change=True)
        yield _open_runs[0]
        return
    run = _start(out, job_type, plain(config) | {"code_version": code_version()}, run_id, group)
    _open_runs.append(run)
    try:
        yield run
    except BaseException as error:
        try:
            if isinstance(error, Terminated):
                run.mark_preempting()
            run.finish(exit_code=1)
        except Exception:
            # A scheduler's SIGTERM ends W&B's own process too. Which error that gives depends on
            # the moment, and none of them may replace the reason why the run ended.
            end_service()
        raise
    else:
        run.finish()
    finally:
        _open_runs.clear()


def end_service() -> None:
    """Ends W&B's own process, or forgets it if it is gone already."""
    import wandb

    with suppress(ConnectionError, SystemExit):  # the latter would pass on that process's code
        wandb.teardown()


def _start(
    out: Path, job_type: str, config: dict[str, Any], run_id: str | None, group: str | None
) -> wandb.Run:
    import wandb

    defaults, online = wandb.setup().settings, is_online()
    by_agent = bool(defaults.sweep_id)  # which has chosen the project and the id
    return wandb.init(
        project=None if by_agent else defaults.project or PROJECT,
        name=defaults.run_name or (None if by_agent else out.resolve().name),
        job_type=job_type,
        group=group,
        dir=out.absolute(),  # W&B's own process may have another working folder
        config=config,
        mode="offline" if defaults.mode == "online" and not online else None,
        id=None if by_agent else run_id,
        resume="allow" if online and (run_id or defaults.run_id) else None,
        settings=wandb.Settings(silent=not online, console="off"),
    )
