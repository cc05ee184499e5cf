"""Validation of the TOML tables of recipes and studies, with messages that name the key."""

from typing import Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from verseweave.errors import InputError, build_unknown_error

# What a key takes, by pydantic's error type. A field's `description` takes precedence.
_EXPECTED_VALUES = {
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "list_type": "a list",
    "dict_type": "a table",
}


class TomlTable(BaseModel):
    """The schema of one table of a user's file. Its field names are the documented keys."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


Schema = TypeVar("Schema", bound=TomlTable)


def validate_table(schema: type[Schema], table: object, location: str) -> Schema:
    """Return `table` as an instance of `schema`, or raise `InputError` for one invalid key.

    `location` is a phrase that locates the table in the message, such as "in stage 2".
    """
    try:
        return schema.model_validate(table)
    except ValidationError as error:
        # A misspelt key also makes the intended key missing, so unknown keys come first.
        details = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
    if not details["loc"]:
        raise InputError(f"expected a table {location}, not {table!r}.")
    key, value = str(details["loc"][0]), details["input"]
    if key not in schema.model_fields:
        choices = ", ".join(sorted(schema.model_fields))
        raise InputError(f"Unknown key {key!r} {location}. Choose one of: {choices}.")
    if details["type"] == "missing":
        raise InputError(f"The table {location} needs the key {key}.")
    field = schema.model_fields[key]
    if get_origin(field.annotation) is Literal:
        raise build_unknown_error(
            f"value of {key} {location}:", str(value), get_args(field.annotation)
        )
    expected = field.description or _EXPECTED_VALUES[details["type"]]
    raise InputError(f"{key} {location} takes {expected}, not {value!r}.")
