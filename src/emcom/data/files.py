"""Open the user's files, and say in one way what is wrong with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from emcom.errors import EmcomError

MAX_TEXT_BYTES = 2**30


def existing_file(path: str | Path) -> Path:
    """`path` with `~` expanded, refused unless it is a file."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise EmcomError(f"{path} is a folder. Give the path of a file in it.")
    if not path.is_file():
        raise EmcomError(f"There is no file at {path}. Check the path.")
    return path


@contextmanager
def open_text(path: Path, newline: str | None = None) -> Iterator[TextIO]:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise EmcomError(
                f"{path} is over the {MAX_TEXT_BYTES >> 30} GiB limit for text. Use fewer rows, or Parquet for a table."
            )
        with path.open(encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise EmcomError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers. There is at least one."""
    empty = True
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if "\0" in line:
                raise EmcomError(f"{path}, line {number}, holds NUL bytes, so it is no plain text. Save it as UTF-8.")
            if line := line.strip():
                empty = False
                yield number, line
    if empty:
        raise EmcomError(f"{path} is empty. Give a file with a message on each line.")


def unreadable(path: Path, error: OSError) -> EmcomError:
    return EmcomError(f"Cannot read {path}: {error.strerror}. Check its permissions.")


def check_packing(archive: ZipFile) -> None:
    """Under other methods, zipfile unpacks more than the size that a member declares."""
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        raise BadZipFile("it is packed by another method than deflate")
