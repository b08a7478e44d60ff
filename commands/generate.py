"""Renders a data set into shards. Repeat the command to continue a run that was stopped."""

from collections.abc import Sequence

from ..configs.loader import check_choice, load_settings, peek
from ..datagen.settings import SETTINGS_BY_KIND, PairSettings


def main(argv: Sequence[str]) -> None:
    kind = peek(argv, "kind") or PairSettings.kind
    check_choice("kind", kind, list(SETTINGS_BY_KIND))
    settings = load_settings(SETTINGS_BY_KIND[kind], argv)
    from ..datagen.generate import generate, shard_needs  # slow, so after the refusals
    from ..experiments.launching.jobs import check_launcher, run_jobs

    check_launcher(settings, shard_needs(settings), settings.out)
    manifest = generate(settings, run_jobs)
    print(f"{manifest.samples} samples in {len(manifest.shards)} shards: {settings.out}")
