"""Makes objects of whatever is given as `--data`."""

from typing import Any

from emcom.data.objects import Objects
from emcom.data.table_objects import objects_from_table
from emcom.settings.data import DataSettings


def read_objects(source: Any, settings: DataSettings, holdout: float) -> Objects:
    return objects_from_table(source, settings, holdout)
