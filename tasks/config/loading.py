"""From a config file and KEY=VALUE overrides to checked settings, and back to a file."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import tomli_w
from pydantic import BaseModel, ValidationError, create_model
from pydantic.fields import FieldInfo

from nightreel.tasks.config.input import is_local_file
from nightreel.tasks.config.settings import RECOMMENDERS, Settings, Shelf
from nightreel.warehouse.errors import NightreelError, unknown_name
from nightreel.warehouse.urls import is_url

_model_sections: dict[str, Any] = {name: (kind, kind()) for name, kind in RECOMMENDERS.items()}
FullSettings = create_model("FullSettings", __base__=Settings, **_model_sections)


def setting_fields(section: type[BaseModel] = FullSettings) -> dict[str, FieldInfo]:
    """Every setting by its dotted key. NAME and COLUMN stand for words of the user's choice."""
    fields: dict[str, FieldInfo] = {}
    for name, field in section.model_fields.items():
        if isinstance(field.default, BaseModel):
            inner = setting_fields(type(field.default))
            fields |= {f"{name}.{key}": value for key, value in inner.items()}
        elif Shelf in get_args(field.annotation):
            fields |= {f"{name}.NAME.{key}": value for key, value in setting_fields(Shelf).items()}
        elif isinstance(field.default, dict):
            fields[f"{name}.COLUMN"] = field
        else:
            fields[name] = field
    return fields


def load_settings(
    config: str | Path | None = None, overrides: Sequence[str] = (), **options: object
) -> Settings:
    """Defaults, then the file, then the overrides, then those options that are not None."""
    values = _read_config(Path(config).expanduser()) if config else {}
    values |= _checked(dict(map(_split_override, overrides)), Path.cwd())
    # An empty value asks for the default. An empty rule stays, to show the gate that it was ended.
    values = {
        k: value for k, value in values.items() if value is not None or k.startswith("rules.")
    }
    values |= {key: value for key, value in options.items() if value is not None}
    try:
        return FullSettings.model_validate(_nested(values))
    except ValidationError as error:
        raise NightreelError(_first_problem(error)) from None


def config_text(
    config: Path | None, overrides: Sequence[str], changes: Mapping[str, object]
) -> str:
    """One config file for the settings that were given, with `changes` by dotted key on top."""
    given = load_settings(config, overrides).model_dump(mode="json", exclude_unset=True)
    values = dict(_flattened(given)) | dict(changes)
    return tomli_w.dumps(_nested({k: v for k, v in values.items() if v is not None}))


def _read_config(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise NightreelError(f"The config file {path} does not exist.")
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise NightreelError(f"The config file {path} is not valid TOML: {error}") from None
    return _checked(dict(_flattened(tables)), path.parent)


def _split_override(override: str) -> tuple[str, str | None]:
    key, equals, value = override.partition("=")
    if not equals:
        raise NightreelError(f"--set takes KEY=VALUE, such as ease.reg=300, not {override!r}.")
    return key.strip(), value.strip() or None


def _checked(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The values with every key known, and with paths anchored in `folder`."""
    fields = setting_fields()
    for key, value in values.items():
        general = re.sub(r"^shelves\.[^.]+\.", "shelves.NAME.", key)
        general = re.sub(r"\bmax_per\.[^.]+$", "max_per.COLUMN", general)
        if general not in fields:
            raise NightreelError(unknown_name("setting", key, fields, "`nightreel settings`"))
        annotation = fields[general].annotation
        is_path = Path in (annotation, *get_args(annotation))
        if key in ("input.items", "input.users"):
            is_path = is_local_file(str(value), folder)
        if is_path and isinstance(value, str) and not is_url(value):
            # Links are not followed, so that a saved setting follows a link that is moved.
            values[key] = Path(os.path.abspath(folder / Path(value).expanduser()))  # noqa: PTH100
    return values


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    # The location goes on past the key, to a position in a list or a member of a union.
    parts = [str(part) for part in problem["loc"]]
    depth = 1 if parts[0] in setting_fields() else 4 if parts[0] == "shelves" else 2
    key = ".".join(parts[:depth])
    return f"The setting {key} cannot be {problem['input']!r}. {problem['msg']}."


def _flattened(tables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for key, value in values.items():
        *sections, name = key.split(".")
        table = tables
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return tables
