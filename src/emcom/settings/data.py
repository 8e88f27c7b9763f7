"""The `[data]` section: how the user's table or pictures are read."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from emcom.errors import EmcomError


def as_list(value: Any) -> Any:
    if isinstance(value, str | int):
        return [name.strip() for name in str(value).split(",") if name.strip()]
    return value


ColumnNames = Annotated[tuple[str, ...], BeforeValidator(as_list)]


class DataSettings(BaseModel):
    """Overrides for what emcom infers from the data. Whatever is left unset is inferred."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str | None = Field(default=None, description='The column that names each row; "" for none.')
    label: str | None = Field(default=None, description='The column of classes, hidden from agents; "" for none.')
    category: str | None = Field(default=None, description="The column of the wider groups that classes belong to.")
    caption: str | None = Field(default=None, description="The column of what people say of each row.")
    split: str | None = Field(default=None, description='The column that says train or test; "" for none.')
    features: ColumnNames = Field(default=(), description="The only columns that agents see; * is a wildcard.")
    keep: ColumnNames = Field(default=(), description="Columns that are features, though they would be left out.")
    ignore: ColumnNames = Field(default=(), description="Columns to leave out.")
    categorical: ColumnNames = Field(default=(), description="Columns to read as categories, even if numeric.")
    pivot: str | None = Field(
        default=None, description='The column that lists each name\'s features, one a row; "" for none.'
    )
    header: bool | None = Field(default=None, description="Whether a text file starts with column names.")
    encoding: str | None = Field(default=None, description="The encoding of a text file, such as cp1251.")
    sheet: str | None = Field(default=None, description="The sheet of a workbook, if not the first.")
    decimal: Literal["point", "comma"] | None = Field(
        default=None, description="The decimal mark, where a number such as 1,234 or 1.200 leaves it open."
    )
    size: int | None = Field(default=None, ge=4, le=1024, description="The side, in pixels, to fit pictures to.")
    read_as: Literal["table", "pictures"] | None = Field(
        default=None, description="What the data is, where an array or a text file leaves it open."
    )
    descriptions: str | None = Field(default=None, description="A table of classes and their descriptions.")
    text_model: str | None = Field(default=None, description="A pretrained encoder of those, by name or folder.")

    def of_rows(self) -> "DataSettings":
        """Without what concerns the descriptions."""
        return self.model_copy(update={"descriptions": None, "text_model": None})

    def refuse_all_but(self, *used: str, source: str, fix: str = "Remove it.") -> None:
        for key in self.model_dump(exclude_defaults=True, exclude=set(used)):
            raise EmcomError(f"data.{key} would have no effect on {source}. {fix}")

    def wants_own_split(self, source: str) -> bool:
        """For a source that has no columns to choose from."""
        if self.split:
            raise EmcomError(f"data.split names a column, but {source} has none. Remove it, or leave it empty.")
        return self.split is None
