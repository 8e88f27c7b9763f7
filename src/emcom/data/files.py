"""Open the user's files, and say in one way what is wrong with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from charset_normalizer import from_path

from emcom.errors import EmcomError

MAX_TEXT_BYTES = 2**30
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def option(key: str, value: str) -> str:
    """A reading option, spelt for both of the commands that take it."""
    return f"--set data.{key}={value} (analyze: --{key} {value})"


def existing_file(path: str | Path) -> Path:
    """`path` with `~` expanded, refused unless it is a file."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise EmcomError(f"{path} is a folder. Give the path of a file in it.")
    if not path.is_file():
        raise EmcomError(f"There is no file at {path}. Check the path.")
    return path


def open_text(
    path: Path, newline: str | None = None, encoding: str | None = None, notes: list[str] | None = None
) -> TextIO:
    """A text file, ready to read. If its encoding is a guess, `notes` gets a sentence that says so."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise EmcomError(f"{path} is over the {MAX_TEXT_BYTES >> 30} GiB limit for text. Use fewer rows, or Parquet.")
    known, fix = [encoding] if encoding else _ENCODINGS, option("encoding", "NAME")
    # With no sample to judge, the first encoding that fits wins. Tables hold too little prose to judge by.
    found = from_path(path, steps=1, chunk_size=0, cp_isolation=known, preemptive_behaviour=False).best()
    if found is None or "\0" in str(found):
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise EmcomError(f"{path} is not text in {tried}. Save it as UTF-8, or name its encoding with {fix}.")
    if found.encoding == "cp1252" and not encoding and notes is not None:
        notes.append(f"The file is not UTF-8, and was read as Windows-1252. If letters look wrong, add {fix}.")
    return path.open(encoding="utf-8-sig" if found.encoding == "utf_8" else found.encoding, newline=newline)


def filled_lines(path: Path, encoding: str | None, notes: list[str]) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers. There is at least one."""
    with open_text(path, None, encoding, notes) as file:
        lines = ((number, line) for number, line in enumerate(map(str.strip, file), 1) if line)
        if not (first := next(lines, None)):
            raise EmcomError(f"{path} is empty. Give a file with a message on each line.")
        yield first
        yield from lines


@contextmanager
def reading() -> Iterator[None]:
    """Says which file the system could not read."""
    try:
        yield
    except OSError as error:
        raise EmcomError(
            f"Cannot read {error.filename or 'the data'}: {error.strerror}. Check its permissions."
        ) from None


def check_packing(archive: ZipFile) -> None:
    """Under other methods, zipfile unpacks more than the size that a member declares."""
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise BadZipFile("it is packed by another method than deflate")
