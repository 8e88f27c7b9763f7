"""The `[data]` section: how the user's table is read."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _as_list(value: Any) -> Any:
    if isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    return value


ColumnNames = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class DataSettings(BaseModel):
    """Overrides for what emcom infers from a table. Whatever is left unset is inferred."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str | None = Field(default=None, description='The column that names each row; "" for none.')
    label: str | None = Field(default=None, description='The column of classes, hidden from agents; "" for none.')
    split: str | None = Field(default=None, description='The column that says train or test; "" for none.')
    features: ColumnNames = Field(default=(), description="The only columns that agents see; * is a wildcard.")
    ignore: ColumnNames = Field(default=(), description="Columns to leave out.")
    categorical: ColumnNames = Field(default=(), description="Columns to read as categories, even if numeric.")
    pivot: str | None = Field(
        default=None, description='The column that lists each name\'s features, one a row; "" for none.'
    )
    header: bool | None = Field(default=None, description="Whether a text file starts with column names.")
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where a number such as 1,234 leaves it open."
    )
