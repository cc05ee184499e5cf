"""`corpus lexicon import` and `export`: tables and Paratext's TermRenderings.xml."""

from dataclasses import dataclass
from pathlib import Path

from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.fileio.inputs import check_encoding, make_file_input
from verseweave.fileio.tabular import read_tables_with_header
from verseweave.fileio.xml import find_root_tag, parse_xml
from verseweave.lexicon import table_writer
from verseweave.lexicon.edit_requests import EditImporter, EditRequest
from verseweave.lexicon.editor import LexiconEditor
from verseweave.lexicon.listing import LexiconFilter, LexiconQuery
from verseweave.lexicon.name_lookup import NameLookup
from verseweave.lexicon.renderings import (
    PROJECT_TERMS_FILE,
    TermRendering,
    iterate_renderings,
    read_renderings,
    write_renderings,
)
from verseweave.lexicon.table_reader import TableReader, find_header
from verseweave.lexicon.term_proposals import propose_renderings
from verseweave.pipelines.lexicon import warn_if_lexicon_stale
from verseweave.progress import Progress
from verseweave.schemas.records import NameEdit
from verseweave.text import spreadsheet

_FORMATS_BY_SUFFIX = {".csv": "csv", ".tsv": "tsv", ".xlsx": "xlsx", ".xml": "paratext"}
_FORMATS = {name: name for name in (*_FORMATS_BY_SUFFIX.values(), "matrix")}


@dataclass(frozen=True, kw_only=True)
class LexiconImportRequest:
    """The arguments of `Corpus.import_lexicon`."""

    path: Path
    edition: str | None
    encoding: str | None
    overwrite: bool


@dataclass(frozen=True, kw_only=True)
class LexiconExportRequest:
    """The arguments of `Corpus.export_lexicon`."""

    output_path: OutputPath
    format: str | None
    selection: LexiconFilter


def import_lexicon_file(
    snapshot: Snapshot, request: LexiconImportRequest, progress: Progress
) -> list[NameEdit]:
    """Commit the decisions in `request.path`, and return the outcome of each."""
    editor, edition = LexiconEditor(snapshot, progress), request.edition
    check_encoding(request.encoding)
    if edition:
        snapshot.get_edition(edition)
    file, importer = (
        make_file_input(request.path, request.encoding),
        EditImporter(editor, request.overwrite),
    )
    if find_root_tag(file.read_head()):
        if not edition:
            raise InputError(f"{file}: specify the edition of these renderings with --edition.")
        terms_file = file.find_nearby_file(PROJECT_TERMS_FILE)
        project_terms = parse_xml(terms_file) if terms_file else None
        read_renderings(importer, str(file), parse_xml(file), project_terms, edition)
    else:

        def report_skipped_sheet(location: str, cause: str) -> None:
            importer.skip_request(EditRequest(location, "", "", "", ""), cause)

        required_columns = "a column called name, and others for the forms"
        for location, header, rows in read_tables_with_header(
            file, find_header, required_columns, report_skipped_sheet
        ):
            TableReader(importer, location, header, edition).read_rows(rows)
    edits = importer.apply_requests()
    editor.commit(f"Import names from {request.path.name}")
    return edits


def export_lexicon_file(
    snapshot: Snapshot, request: LexiconExportRequest, progress: Progress
) -> int:
    """Write the selected forms. Return the row count, or for a matrix or XML the name count."""
    warn_if_lexicon_stale(snapshot, request.selection, progress)
    output_path, path, format = request.output_path, request.output_path.path, request.format
    if path.suffix.lower() == ".xml" or (format or "").lower() == "paratext":
        _check_outside_project(output_path)
    output_path.check_writable()
    format = format and get_choice("format", format.lower(), _FORMATS)
    file_type = (
        format if format and format != "matrix" else _FORMATS_BY_SUFFIX.get(path.suffix.lower())
    )
    if not file_type or (format, file_type) == ("matrix", "paratext"):
        suffix_hint = ".csv, .tsv or .xlsx" + ("" if format else ", or in .xml for Paratext")
        raise InputError(f"Cannot tell the format of {path}. End it in {suffix_hint}.")
    listing = LexiconQuery(snapshot, request.selection)
    if file_type == "paratext":
        return _export_renderings(snapshot, request, listing, progress)
    table = listing.fetch_table()
    if format == "matrix":
        row_count = len(table["name"].unique())
        rows = table_writer.generate_matrix_rows(snapshot, table, listing.editions)
    else:
        row_count = len(table)
        rows = table_writer.generate_form_rows(
            snapshot, table, listing.editions, listing.find_examples(table)
        )
    with output_path.write_file() as temporary_path, progress.working("Writing"):
        if file_type == "xlsx":
            spreadsheet.check_sheet_size(row_count)
            spreadsheet.write_workbook(temporary_path, rows)
        else:
            spreadsheet.write_delimited(temporary_path, rows, "," if file_type == "csv" else "\t")
    return row_count


def _check_outside_project(output_path: OutputPath) -> None:
    if (
        not output_path.force
        and output_path.path.is_file()
        and make_file_input(output_path.path).find_nearby_file("Settings.xml")
    ):
        raise InputError(
            f"{output_path} belongs to a Paratext project, whose renderings and notes would be "
            "lost. Write to another directory, or replace it with --force."
        )


def _export_renderings(
    snapshot: Snapshot, request: LexiconExportRequest, listing: LexiconQuery, progress: Progress
) -> int:
    if len(listing.editions) > 1:
        raise InputError("Paratext's renderings are those of one edition. Name it with --edition.")
    (edition,) = listing.editions
    forms = {
        name: forms_by_edition[edition]
        for name, forms_by_edition in table_writer.group_forms_by_name(
            listing.fetch_table()
        ).items()
    }
    name_keys = NameLookup(snapshot, snapshot.get_edition(edition).collection)
    renderings = list(iterate_renderings(forms, name_keys))
    # The filters select rows of the lexicon, which has no rows for the proposed key terms.
    if not request.selection.has_row_filter:
        decided_ids = {rendering.term_id for rendering in renderings}
        with progress.working("Proposing renderings"):
            renderings += [
                TermRendering(term_id, term_id, proposals, is_guess=True)
                for term_id, proposals in propose_renderings(snapshot, edition, decided_ids).items()
            ]
    with request.output_path.write_file() as temporary_path:
        write_renderings(temporary_path, renderings)
    exported_names = {rendering.key for rendering in renderings}
    if omitted_names := sorted(forms.keys() - exported_names):
        progress.note(
            f"Left out {len(omitted_names):,} names that Paratext's major terms lack or that have "
            f"only rejected forms, such as {', '.join(omitted_names[:5])}."
        )
    return len(exported_names)
