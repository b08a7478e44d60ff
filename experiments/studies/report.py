"""All that a study found, whatever the format that it is written in."""

from dataclasses import dataclass
from pathlib import Path

from .comparing import Difference, compare, exactly
from .estimates import EXACT
from .findings import UNDECIDED, verdict
from .layout import Finding, Place, Study
from .measuring import measure
from .records import Results
from .steps import TRIALS


@dataclass(frozen=True)
class Judged:
    claim: str
    verdict: str
    evidence: str


class Report:
    """It reads the folder `results` alone."""

    def __init__(self, study: Study, results: Results) -> None:
        self.study, self.folder = study, results.study_folder(study.name, study.scale)
        self.history = history = results.history(study.name, study.scale)
        self.cells = {at: measure(cell, results, history.runs) for at, cell in study.cells.items()}
        self.tests = {
            (row, column): difference
            for row, column in study.cells
            if study.reference not in (None, row)
            and (difference := self._difference((row, column), (str(study.reference), column)))
        }
        self.findings = list(map(self._judged, study.findings))
        names = dict.fromkeys(history.runs.get(each.key, each.key) for each in study.requests())
        self.records = {name: results.record(name) for name in names}
        self.pictures: dict[str, list[Path]] = {}
        for picture in study.pictures:
            run = results.run_folder(history.runs.get(picture.request.key, picture.request.key))
            self.pictures[picture.label] = sorted(run.glob(picture.files))

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(each.problem for each in self.cells.values() if each.problem))

    def unit(self, place: Place) -> str:
        estimate = self.cells[place].estimate
        return "%" if estimate and estimate.count else self.study.cells[place].unit

    def number(self, place: Place, value: float, sign: str = "") -> str:
        return f"{value:{sign}z.{self.study.cells[place].digits}f}"

    def span(self, place: Place, interval: tuple[float, float] | None) -> str:
        if interval is None:
            return "no interval"
        return f"[{', '.join(self.number(place, end) for end in interval)}]"

    def difference_lines(self, place: Place, difference: Difference) -> list[str]:
        interval, text = difference.interval, self.number(place, difference.value, "+")
        if interval is None or interval[0] != interval[1]:
            text += f" {self.span(place, interval)}"
        if difference.p_value is None:
            return [text]
        return [text, f"p = {difference.p_value:.2g} ({difference.test})"]

    def provenance(self) -> dict[str, str]:
        """The commands, scale, hardware and time behind the numbers."""
        records = [record for record in self.records.values() if record]
        attempts = [attempt for record in records for attempt in record.attempts]
        ended = sum(record.error is None for record in records)
        run_min = sum(attempt["seconds"] for attempt in attempts) / 60
        commands = self.history.commands
        lines = {
            "Command": "; ".join(dict.fromkeys(each["command"] for each in commands)),
            "Scale": self.study.scale,
            "Hardware": "; ".join(dict.fromkeys(each["hardware"] for each in attempts)),
            "Code": ", ".join(dict.fromkeys(each["code_version"] for each in attempts)),
            "Runs": f"{ended} of {len(self.records)} finished",
            "Time": f"{run_min:.1f} min over its runs, which other studies may share. "
            f"The command took {sum(each['seconds'] for each in commands) / 60:.1f} min",
            "Robot": "simulated" if any(record.kind == TRIALS for record in records) else "",
        }
        return {name: text for name, text in lines.items() if text}

    def _difference(self, place: Place, other: Place | float) -> Difference | None:
        one, two = (self.cells[at].estimate if at in self.cells else None for at in (place, other))
        two = two if isinstance(other, tuple) else exactly(other)
        return compare(one, two) if one and two else None

    def _judged(self, finding: Finding) -> Judged:
        place, evidence = finding.place, []
        differences = [self._difference(place, other) for other in finding.others]
        for other, difference in zip(finding.others, differences, strict=True):
            if isinstance(other, tuple):
                name = ", ".join(its for its, own in zip(other, place, strict=True) if its != own)
            else:
                name = f"{other:g}"
            if difference is None:
                evidence.append(f"against {name}: no result")
            elif isinstance(other, tuple):
                lines = self.difference_lines(place, difference)
                evidence.append(f"against {name}: {', '.join(lines)}")
            else:
                evidence.append(f"{self._with_interval(place)} against {name}")
        if finding.relation == "about":
            evidence.append(f"margin ±{finding.within:g}")
        found = verdict(finding.relation, finding.within, differences)
        cells = [self.cells[at] for at in (place, *finding.others) if at in self.cells]
        if parts := dict.fromkeys(each.gap for each in cells if each.estimate and each.gap):
            found = UNDECIDED  # the seeds that ended may be the lucky ones
            evidence.append(f"only {', '.join(parts)}")
        return Judged(finding.claim, found, "; ".join(evidence))

    def _with_interval(self, place: Place) -> str:
        estimate = self.cells[place].estimate
        assert estimate is not None
        span = "" if estimate.kind == EXACT else f" {self.span(place, estimate.interval)}"
        return self.number(place, estimate.value) + span
