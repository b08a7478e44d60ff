"""Writes a report's files, and logs it as a W&B run."""

from pathlib import Path

from ...core.files import write_atomically
from ..tracking import tracked_run
from .formats import as_csv, as_json, as_latex, as_markdown
from .plots import draw_plot
from .report import Report
from .tables import number_rows, text_tables

PAGE, _PLOT = "report.md", "plot.png"
_MAY_BE_STALE = (_PLOT, "plot.pdf", "table.csv", "table.tex", "tests.tex", "findings.tex")


def write_report(report: Report) -> list[Path]:
    plots = draw_plot(report)
    texts = {f"{table.name}.tex": as_latex(report, table) for table in text_tables(report)}
    texts |= {PAGE: as_markdown(report, bool(plots)), "report.json": as_json(report)}
    if rows := number_rows(report):
        texts["table.csv"] = as_csv(rows)
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    files |= {f"plot.{suffix}": content for suffix, content in plots.items()}
    for name in _MAY_BE_STALE - files.keys():
        (report.folder / name).unlink(missing_ok=True)
    report.folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(report.folder / name, content)
    return [report.folder / name for name in files]


def log_report(report: Report, files: list[Path], parent: Path, group: str) -> None:
    """The run is stored in a folder of its own within `parent`."""
    import wandb

    study, rows = report.study, number_rows(report)
    logged: dict[str, object] = {
        f"{row['row']}/{row['column']}": row["value"] for row in rows if row["value"] is not None
    }
    for table in text_tables(report):
        header, *cells = ([", ".join(cell) for cell in row] for row in table.rows)
        logged[table.name] = wandb.Table([name or " " for name in header], cells)
    if rows:  # a column of W&B's has one type, and the paper's figure may be text
        as_text = (
            row | {"paper": None if row["paper"] is None else str(row["paper"])} for row in rows
        )
        numbers = [list(row.values()) for row in as_text]
        logged["cells"] = wandb.Table(list(rows[0]), numbers, allow_mixed_types=True)
    if report.folder / _PLOT in files:
        logged["plot"] = wandb.Image(str(report.folder / _PLOT))
    pictures = [(label, file) for label, own in report.pictures.items() for file in own]
    if pictures:
        logged["pictures"] = [wandb.Image(str(file), caption=label) for label, file in pictures]
    config = {"study": study.name, "given": report.history.given}
    config |= {name.lower(): text for name, text in report.provenance().items()}
    folder = parent / f"{study.name.replace('/', '-')}-{study.scale}"
    with tracked_run(folder, "study", config, group=group) as run:
        run.log(logged)
        artifact = wandb.Artifact(f"study-{run.id}", "report")
        for file in files:
            artifact.add_file(str(file))
        run.log_artifact(artifact)
