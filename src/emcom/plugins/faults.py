"""Explains what goes wrong in the user's own code."""

import inspect
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from emcom.errors import EmcomError


def fault_in_own_code(error: BaseException) -> str:
    """An exception in a line, with the last place in its traceback that is neither emcom's nor a library's."""
    theirs = str(Path(__file__).parents[1]), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"), "<"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(theirs)]
    place = f" It is in {Path(frames[-1].filename).name}, line {frames[-1].lineno}: {frames[-1].line}" if frames else ""
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}.{place}"


def built(part: Any, name: str, key: str, *arguments: Any, **options: Any) -> Any:
    """Calls the user's class, and blames a mismatch of its arguments on the setting `key`."""
    try:
        inspect.signature(part).bind(*arguments, **options)
    except TypeError as error:
        raise EmcomError(f"Cannot build '{name}': {error}. Check its constructor and {key}.") from None
    return part(*arguments, **options)
