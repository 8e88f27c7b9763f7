"""Gathers what a sweep has measured into its table, its claims, its record and its report."""

import io
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from emcom.data.tables import write_csv
from emcom.plurals import counted
from emcom.report.earlier import current_summary
from emcom.report.wording import listed
from emcom.runs.files import plain, write_atomic, write_json
from emcom.runs.folder import FORMAT, RunFolder
from emcom.studies.charts import Chart, charted
from emcom.studies.claims import Claim, judge
from emcom.studies.folder import SweepFolder
from emcom.studies.sources import Source

REPORT_FILE, TABLE_FILE, CLAIMS_FILE, RECORD_FILE = "report.html", "results.csv", "claims.json", "record.json"
UNFINISHED = "Not finished yet. `emcom resume` on the whole folder goes on with it."


class Results:
    """A folder as it stands now. Reading it imports neither JAX nor any game."""

    def __init__(self, folder: SweepFolder) -> None:
        self.folder, self.progress, self.study = folder, folder.read_progress(), folder.plan["study"]
        self.runs = {name: run for name in folder.arms if (run := folder.finished_run(name))}

    @cached_property
    def evaluations(self) -> dict[str, dict[str, Any]]:
        """The saved evaluations that still match the study and the agents."""
        return {
            name: saved
            for name, wanted in self.folder.evaluations.items()
            if wanted["arm"] in self.runs
            and (saved := self.progress.evaluations.get(name))
            and (saved["arm"], saved["changes"]) == (wanted["arm"], wanted["set"])
            and saved["updates"] == self.runs[wanted["arm"]].summary["updates"]
        }

    @cached_property
    def sources(self) -> dict[str, Source]:
        trained = {
            name: Source(name, current_summary(run.summary), run.language, run.curves)
            for name, run in self.runs.items()
        }
        return trained | {
            name: Source(saved["arm"], current_summary(saved), []) for name, saved in self.evaluations.items()
        }

    @property
    def failures(self) -> dict[str, str]:
        return {
            name: self.progress.failures.get(name, UNFINISHED)
            for name in (*self.folder.arms, *self.folder.evaluations)
            if name not in self.runs and name not in self.evaluations
        }

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The study's claims and its informative rows, in its own order."""
        return [judge(Claim(**claim), self.sources) for claim in self.study["claims"]] if self.study else []

    @property
    def claims(self) -> list[dict[str, Any]]:
        return [row for row in self.rows if row["verdict"]]

    @property
    def table(self) -> dict[str, list[Any]]:
        """A row for each seed of each arm and evaluation, whether or not it has results."""
        rows, failures = [], self.failures
        for name in (*self.folder.arms, *self.folder.evaluations):
            arm = self.folder.evaluations[name]["arm"] if name in self.folder.evaluations else name
            entry, source = self.folder.arms[arm], self.sources.get(name)
            place = {"arm": arm} | ({"evaluation": None if arm == name else name} if self.study else {})
            place |= {key: _cell(entry["grid"].get(key)) for key in self._grid_keys}
            values = source.per_seed() if source else {}
            for index, seed in enumerate(entry["run"]["seeds"]):
                if source:
                    status = "finished" if source.summary["diverged"][index] is None else "diverged"
                    found = {"status": status, "updates": source.summary["updates"]}
                else:
                    found = {"status": "unfinished" if failures[name] == UNFINISHED else "failed"}
                measured = {metric: _cell(each[index]) for metric, each in values.items()}
                rows.append(place | {"seed": seed} | found | measured | {"error": failures.get(name)})
        names = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name == "error")
        return {name: [row.get(name) for row in rows] for name in names}

    @cached_property
    def _grid_keys(self) -> list[str]:
        return list(dict.fromkeys(key for arm in self.folder.arms.values() for key in arm["grid"]))

    @property
    def record(self) -> dict[str, Any]:
        """What a results page says of a study. It leaves out error messages, which may name paths."""
        versions: dict[str, dict[str, None]] = {}
        for run in self.runs.values():
            for library, version in run.info["versions"].items():
                versions.setdefault(library, {})[version] = None
        charts = [charted(Chart(**chart), self.sources) for chart in self.study.get("charts", ())]
        return {
            "format": FORMAT,
            "study": self.folder.plan["name"],
            **{key: self.study[key] for key in ("description", "paper", "command", "overrides")},
            "notes": [*self.study["notes"], *filter(None, map(self._trained_on, self.runs)), *self._scored_earlier()],
            "hardware": "; ".join(self.progress.hardware),
            "versions": {library: " and ".join(found) for library, found in versions.items()},
            "duration_s": round(sum(self.progress.seconds.values()), 1),
            "arms": {name: _described(run) for name, run in self.runs.items()},
            "unfinished": list(self.failures),
            "claims": self.rows,
            **({"charts": plain([chart for chart in charts if chart["rows"]])} if charts else {}),
        }

    def _trained_on(self, name: str) -> str | None:
        planned = self.folder.arms[name]["run"]["settings"]["train"]["updates"]
        done = self.runs[name].summary["updates"]
        return None if done == planned else f"{name} had {counted(done, 'update')}, not {planned:,}."

    def _scored_earlier(self) -> list[str]:
        arms = [name for name in self.runs if self.sources[name].summary.get("rejudged")]
        note = (
            f"An earlier emcom scored {listed(arms)}, without measuring luck, so only large gains count as "
            "communicating. `emcom resume` on an arm's own folder scores it again."
        )
        return [note] if arms else []

    def write(self) -> Path:
        """Writes every file of results, and gives the report's path. The caller holds the folder's lock."""
        path, text = self.folder.path, io.StringIO(newline="")
        write_csv(text, self.table)
        write_atomic(path / TABLE_FILE, text.getvalue())
        if self.study:
            write_json(path / CLAIMS_FILE, self.claims)
            write_json(path / RECORD_FILE, self.record)
        return self.write_report(path / REPORT_FILE)

    def write_report(self, out: Path) -> Path:
        from emcom.report.comparison import write_comparison

        title = f"{'Study' if self.study else 'Sweep'}: {self.folder.plan['name']}"
        record = self.record if self.study else None
        return write_comparison(
            self.runs, out, title, self.rows, self.failures, self.evaluations, record, one_source=True
        )


def _described(run: RunFolder) -> dict[str, Any]:
    return {"recipe": run.info["recipe"], "seeds": len(run.info["seeds"]), "updates": run.summary["updates"]}


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else value
