"""Keeps finished studies' records, and generates a page of results from them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from emcom.errors import EmcomError
from emcom.report.claims import HEADER, claim_row, how_run, tally
from emcom.report.earlier import current_claim
from emcom.report.study_charts import as_file
from emcom.report.wording import listed, printable
from emcom.runs.files import write_atomic, write_json
from emcom.runs.folder import read_record, resume_command
from emcom.studies.folder import SweepFolder
from emcom.studies.results import Results

_RECORD_FIELDS = {"study": str, "command": str, "claims": list}
_INTRODUCTION = """# Results

What each [study](sweeps.md#studies) measured, beside what its paper published. Intervals are 95%, over n
seeds; two numbers under n are the seeds of two arms. A claim *holds* if its whole interval meets its bound, *fails* if
the whole interval misses it, and is otherwise *inconclusive*. A row marked "no test" is only for information.
`emcom publish` generates this page from the records in the folder `results`, so do not edit it."""
_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in "\\|[*`{"} | {ord("<"): "&lt;", ord("&"): "&amp;"}
"""Markdown dialects differ in what a backslash escapes, but all pass an entity on."""


def publish(*folders: str | Path, docs: str | Path = "docs") -> Path:
    """Copies finished studies' records to `docs/results`, and writes `docs/results.md` from all there."""
    page = Path(docs, "results.md")
    if page.is_file() and b"`emcom publish` generates this page" not in page.read_bytes():
        raise EmcomError(f"{page} was not written by `emcom publish`. Move it, or choose another --docs.")
    finished = {
        Path(docs, "results", f"{_file_stem(record)}.json"): record for record in map(_finished_record, folders)
    }
    # This refuses a folder that holds someone else's JSON before any of it is replaced.
    read_records(docs)
    for path, record in finished.items():
        write_json(path, record)
    records = read_records(docs)
    for record in records:
        for number, chart in enumerate(record.get("charts", ()), 1):
            write_atomic(Path(docs, "results", f"{_file_stem(record)}-{number}.svg"), as_file(chart))
    write_atomic(page, results_page(records))
    return page


def _title(record: Mapping[str, Any]) -> str:
    """A study on the user's data stands beside the same study on its own."""
    data = (record.get("overrides") or {}).get("data")
    return f"{record['study']} on {data}" if data else record["study"]


def _file_stem(record: Mapping[str, Any]) -> str:
    return Path(_title(record).replace(" ", "-")).name


def _finished_record(path: str | Path) -> dict[str, Any]:
    results = Results(SweepFolder.open(path))
    if not results.study:
        raise EmcomError(f"{path} holds a sweep, which has no claims. Give a folder of `emcom reproduce`.")
    if results.failures:
        raise EmcomError(f"{path} lacks {listed(results.failures)}. Finish it with {resume_command(Path(path))}.")
    return results.record


def read_records(docs: str | Path) -> list[dict[str, Any]]:
    records = [read_record(path, _RECORD_FIELDS) for path in sorted(Path(docs, "results").glob("*.json"), key=_stem)]
    return [record | {"claims": list(map(current_claim, record["claims"]))} for record in records]


def _stem(path: Path) -> str:
    return path.stem


def results_page(records: list[dict[str, Any]]) -> str:
    sections = [_section(record) for record in records] or ["No study has been recorded."]
    total = (
        [f"All studies together. {tally([row for record in records for row in record['claims']])}"]
        if records[1:]
        else []
    )
    return "\n\n".join([_INTRODUCTION, *total, *sections]) + "\n"


def _section(record: Mapping[str, Any]) -> str:
    rows = [[*HEADER, "test"], ["---"] * (len(HEADER) + 1)]
    for row in record["claims"]:
        reason = _escaped(row.get("reason", ""))
        rows.append([*map(_escaped, claim_row(row)), f"{_code(row['test'])} {reason}".strip()])
    facts = [
        f"- {name.capitalize()}: {_code(value) if name == 'command' else _escaped(value)}"
        for name, value in how_run(record).items()
    ]
    blocks = [
        f"## {_escaped(_title(record))}",
        _escaped(f"{record['description'].rstrip('.')}. {tally(record['claims'])}"),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        *(
            f"{_escaped(chart['title'])}:\n\n![Chart {number}](results/{quote(_file_stem(record))}-{number}.svg)"
            for number, chart in enumerate(record.get("charts", ()), 1)
        ),
        "\n".join(facts),
        *map(_escaped, record["notes"]),
    ]
    return "\n\n".join(blocks)


def _code(text: str) -> str:
    return _literal(text) if {"`", "|", "\\"} & set(text) or not text.strip() else f"`{printable(text)}`"


def _literal(text: str) -> str:
    return printable(text).translate(_ENTITIES)


def _escaped(text: str) -> str:
    """Text that can neither leave its table cell nor open a tag or a link. What stands between backticks is code."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", text.strip())
    return "".join(_code(part) if place % 2 else _literal(part) for place, part in enumerate(parts))
