"""The `emcom analyze` command."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emcom.cli.options import KeptUpdate, Trust

if TYPE_CHECKING:
    from emcom.metrics.analysis import Analysis


class _Truth(StrEnum):
    TRUE = "true"
    FALSE = "false"


def _reading(help: str, metavar: str | None = "COL") -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Reading a file", show_default=False)


def _measuring(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel="Measuring", show_default=False)


def analyze(
    path: Annotated[
        Path,
        typer.Argument(
            help="A run folder, or a corpus: CSV, TSV, Excel, Parquet, JSON Lines, text, npz or an EGG interaction.",
            metavar="DIR|FILE",
        ),
    ],
    message: Annotated[str | None, _reading("The messages, or several columns of one symbol each.")] = None,
    meaning: Annotated[str | None, _reading("The meanings. Wildcards work, as does none.", "COL,COL")] = None,
    name: Annotated[str | None, _reading("What each row was about, to show beside its message.")] = None,
    label: Annotated[str | None, _reading("Each row's class, for purity.")] = None,
    outcome: Annotated[str | None, _reading("Whether the listener was right.")] = None,
    held_out: Annotated[str | None, _reading("Whether the meaning was kept out of training.")] = None,
    group: Annotated[str | None, _reading("Analyse each value of this column apart.")] = None,
    symbols: Annotated[str | None, _reading("Split text into words or chars.", "HOW")] = None,
    eos: Annotated[str | None, _reading("The symbol that ends a message, or none.", "SYMBOL")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark in meanings: point or comma.", "MARK")] = None,
    header: Annotated[_Truth | None, _reading("Whether the first row names the columns.", "true|false")] = None,
    encoding: Annotated[str | None, _reading("The encoding of a text file, such as cp1251.", "NAME")] = None,
    sheet: Annotated[str | None, _reading("The sheet of a workbook, if not the first.", "NAME")] = None,
    complete: Annotated[
        bool | None, _reading("The rows are the whole language of a deterministic speaker.", None)
    ] = None,
    message_distance: Annotated[
        str | None, _measuring("For topsim: edit (the default), edit-mean, edit-max or hamming.", "NAME")
    ] = None,
    meaning_distance: Annotated[str | None, _measuring("For topsim: hamming, cosine or euclidean.", "NAME")] = None,
    estimator: Annotated[
        str | None, _measuring("For entropy evolution: auto (the default), counting or decoder.", "NAME")
    ] = None,
    permutations: Annotated[int | None, _measuring("For the tests against shuffling (999).", "N")] = None,
    update: KeptUpdate = None,
    trust: Trust = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write a report into this folder.", metavar="DIR")] = None,
) -> None:
    """Measure a language: its lexicon, information and compositionality, and what its symbols mean."""
    columns = {"message": message, "meaning": meaning, "name": name, "label": label, "outcome": outcome}
    reading = _given(
        **columns,
        held_out=held_out,
        group=group,
        symbols=symbols,
        eos=eos,
        decimal=decimal,
        header=None if header is None else header is _Truth.TRUE,
        encoding=encoding,
        sheet=sheet,
        complete=complete,
    )
    measuring = _given(
        message_distance=message_distance,
        meaning_distance=meaning_distance,
        estimator=estimator,
        permutations=permutations,
        update=update,
    )
    if out is not None:
        from emcom.report.language import check_report_folder, write_corpus_report

        check_report_folder(out)
    analyses = _analyses(path.expanduser(), reading, measuring, trust)
    if out is not None:
        typer.echo(f"Report: {write_corpus_report(analyses, out, title=path.resolve().name)}", err=True)
    if as_json:
        from emcom.metrics.readings import combined_record

        typer.echo(json.dumps(combined_record(analyses), allow_nan=False))
    else:
        from emcom.cli.language import print_analyses

        print_analyses(analyses)


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _is_parquet_folder(path: Path) -> bool:
    from emcom.data.tables import parquet_files
    from emcom.runs.folder import INFO_FILE

    return not (path / INFO_FILE).exists() and bool(parquet_files(path))


def _analyses(path: Path, reading: dict[str, Any], measuring: dict[str, Any], trust: bool) -> dict[str, "Analysis"]:
    import emcom
    from emcom.errors import EmcomError

    if (path / "corpus.jsonl").is_file():  # a folder in ELCC's layout
        path /= "corpus.jsonl"
    if path.is_dir() and not _is_parquet_folder(path):
        if reading:
            option = next(iter(reading)).replace("_", "-")
            raise EmcomError(f"--{option} says how to read a file, but {path} is a folder. Leave it out.")
        by_seed = emcom.load(path, trust=trust).analyze(**measuring)
        if not (analyses := {f"seed {seed}": found for seed, found in by_seed.items() if found is not None}):
            raise EmcomError(f"The agents in {path} send no discrete messages, so there is nothing to analyse.")
        return analyses
    if "update" in measuring:
        raise EmcomError(f"--update chooses a run's weights, but {path} is not a run folder. Leave it out.")
    from emcom.analysis import analyze_file, analyze_groups

    if "group" in reading:
        return analyze_groups(path, **reading, **measuring)
    return {path.name: analyze_file(path, **reading, **measuring)}
