"""The settings of delivery."""

import re
import warnings
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, field_validator

from nightreel.warehouse.postgresql import SCHEMES
from nightreel.warehouse.urls import Location, has_unescaped_password, is_address, without_secrets

MAX_NAME_BYTES = 63  # PostgreSQL cuts longer names short

# Pydantic has a deprecated method of that name.
warnings.filterwarnings("ignore", 'Field name "schema" in "Publish"')


class Publish(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    to: Location = Field(None, repr=False)
    """Also deliver the lists here: a `postgresql://` URL, or a folder or `s3://` prefix."""
    schema: str = "nightreel"  # type: ignore[assignment]
    """The PostgreSQL schema that the lists are delivered to."""

    @field_validator("to")
    @classmethod
    def _check_destination(cls, to: str | Path | None) -> str | Path | None:
        text = str(to)
        # A mistyped URL must not become a folder that is named by a password.
        if is_address(text) and not text.startswith((*SCHEMES, "s3://")):
            raise ValueError("publish.to takes a postgresql:// URL, an s3:// prefix or a folder.")
        if has_unescaped_password(text):
            raise ValueError(
                "The password in publish.to has a character such as @, / or %. "
                "Percent-encode it, or give it in the environment."
            )
        return to

    @field_validator("schema")
    @classmethod
    def _check_schema(cls, name: str) -> str:
        if not 0 < len(name.encode()) <= MAX_NAME_BYTES or "\0" in name:
            raise ValueError(f"publish.schema takes a name of 1 to {MAX_NAME_BYTES} bytes.")
        return name

    @property
    def is_postgresql(self) -> bool:
        return str(self.to).startswith(SCHEMES)

    @property
    def location(self) -> str:
        """`to` as it may be stored. It works again with credentials from the environment."""
        return re.sub(r"^s3://[^/]*@", "s3://", without_secrets(str(self.to)))
