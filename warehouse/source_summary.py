"""What a run read, as its record keeps it. Nothing here may hold a user's id."""

from typing import Literal

from pydantic import BaseModel

IdType = Literal["integer", "text"]


class SourceSummary(BaseModel):
    """The source after ingest."""

    rows: int  # accepted, before repeated pairs are merged
    rejected_rows: int
    rows_by_file: dict[str, int]  # accepted rows, by name within the source
    has_ratings: bool
    has_times: bool
    user_id_type: IdType
    item_id_type: IdType
    how_read: list[str]  # a sentence per way of reading, such as separator and columns
