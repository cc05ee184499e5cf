"""The dataset card: a README.md whose YAML header tells Hugging Face `datasets` what to load."""

import html
import json
import re
from collections.abc import Iterable, Mapping, Sequence

from verseweave.schemas.records import Edition
from verseweave.shards.formats import TableFormat
from verseweave.shards.settings import ShardSettings

_HUGGING_FACE_SPLITS = {"train": "train", "valid": "validation", "test": "test"}
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|~$]")
_WHITESPACE_OR_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_DIRECTIONS = {
    "star": "every other edition into {target}",
    "centred": "every other edition into {target}, and {target} into each of them",
    "complete": "every edition into every other",
}
_COLUMN_DESCRIPTIONS = {
    "ref": "The reference of the source's first verse, or the origin of a mixed-in pair",
    "source_edition": "The edition that is translated from",
    "target_edition": "The edition that is translated into",
    "source_language": "The source's language code",
    "target_language": "The target's language code",
    "source_text": "The text to translate",
    "target_text": "Its translation. Empty in a test book that the target lacks",
    "tagged_source_text": "`source_text` after the direction tags",
    "names": "A JSON object with the name and the forms of each `__NE` placeholder",
}


def render_dataset_card(
    *,
    shard_format: TableFormat,
    settings: ShardSettings,
    line_counts: Mapping[str, int],
    mixed_editions: Sequence[Edition],
    synthetic_sets: Sequence[str],
) -> str:
    """Return the card. `mixed_editions` and `synthetic_sets` are what `settings.mix` adds."""
    # `datasets` cannot load a split that has no rows.
    splits = [
        (name, f"{split}.{shard_format.suffixes[0]}", line_counts[split])
        for split, name in _HUGGING_FACE_SPLITS.items()
        if line_counts[split]
    ]
    editions, column_names = shard_format.editions, shard_format.column_names
    languages = sorted({edition.language for edition in editions})
    metadata = {
        "task_categories": ["translation"],
        "language": languages,
        "license": "other",
        "configs": [
            {
                "config_name": "default",
                "data_files": [{"split": name, "path": path} for name, path, _ in splits],
            }
        ],
        "dataset_info": {"features": [{"name": name, "dtype": "string"} for name in column_names]},
    }
    # JSON is valid YAML, and its quotes keep a language code such as `no` a string.
    header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items())
    directions = _DIRECTIONS[settings.config].format(target=_escape_markdown(editions[0].edition))
    licence_rows = (
        map(_escape_markdown, (edition.edition, edition.language, edition.licence or "Not stated"))
        for edition in [*editions, *mixed_editions]
    )
    blocks = [
        f"---\n{header}---",
        f"# Parallel text in {len(editions)} editions",
        f"Translation pairs from {directions}, exported by verseweave. "
        "`manifest.json` records the settings and the inputs.",
        "## Licences",
        "Each edition's text remains under its own licence. Some forbid commercial use or "
        "derivative works, and a licence that is not stated grants no permission.",
        _render_table(["Edition", "Language", "Licence"], licence_rows),
        *(
            f"The split `train` includes the synthetic set {_escape_markdown(name)}. The licences "
            "of the text and the dictionary that it was made from also apply."
            for name in synthetic_sets
        ),
        "## Splits",
        _render_table(
            ["Split", "File", "Rows"],
            ((f"`{name}`", f"`{path}`", f"{row_count:,}") for name, path, row_count in splits),
        ),
        "## Columns",
        _render_table(
            ["Column", "Content"],
            ((f"`{name}`", _COLUMN_DESCRIPTIONS[name]) for name in column_names),
        ),
    ]
    return "\n\n".join(blocks) + "\n"


def _escape_markdown(text: str) -> str:
    """Return Markdown that renders as `text`, on one line and within one table cell."""
    line = _WHITESPACE_OR_CONTROLS.sub(" ", text).strip()
    return html.escape(_MARKDOWN_SYNTAX.sub(r"\\\g<0>", line), quote=False)


def _render_table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
