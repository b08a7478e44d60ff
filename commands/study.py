"""Runs a study, or all of a paper's. Repeat the command to continue one that was stopped."""

from collections.abc import Sequence

from ..configs.loader import load_settings, wants_help
from ..core.errors import ShowonceError
from ..experiments.studies.catalogue import find_studies, format_catalogue
from ..experiments.studies.layout import Study
from ..experiments.studies.overrides import format_overrides, split_arguments
from ..experiments.studies.settings import StudySettings, study_names
from .arguments import name_bare_argument


def main(argv: Sequence[str]) -> None:
    named = name_bare_argument(argv, "name")
    files = find_studies(study_names(named))
    own, given = split_arguments(named, files)
    if files and wants_help(argv):
        print(format_overrides(files))
    settings = load_settings(StudySettings, own)
    if not files:
        return print(format_catalogue())
    studies = [Study(file, settings.scale, given) for file in files]
    for key in given:
        if not (settings.report or any(study.heeds(key) for study in studies)):
            raise ShowonceError(
                f"{key}={given[key]} would change nothing: each cell sets it, or does not use it."
            )

    from ..experiments.studies import running  # slow, so after the refusals
    from ..experiments.studies.records import Results

    if settings.dry_run:
        return running.check_studies(studies, settings, given)
    if not settings.report:
        return running.run_studies(studies, settings, given, argv)
    earlier = [Results(settings.out).history(file.name, settings.scale).given for file in files]
    as_run = [Study(f, settings.scale, e | given) for f, e in zip(files, earlier, strict=True)]
    return running.report_studies(as_run, settings)
