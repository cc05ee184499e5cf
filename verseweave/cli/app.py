"""The table of commands, grouped by task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from verseweave.cli import (
    accept,
    audit,
    augment,
    backtranslate,
    check,
    combine,
    demo,
    doctor,
    draft,
    export,
    fetch,
    ingest,
    lexicon,
    query,
    ratings,
    review,
    sources,
    study,
    sync,
    train,
    versions,
)
from verseweave.cli.options import Catalog

Command = Callable[..., None]


@dataclass(frozen=True, kw_only=True)
class CommandGroup:
    """A command with subcommands. `default` runs when no subcommand is given."""

    help: str
    commands: Mapping[str, Command]
    default: Command | None = None


COMMANDS_BY_TASK: dict[str, dict[str, Command | CommandGroup]] = {
    "Get started": {"demo": demo.run_demo, "doctor": doctor.diagnose_installation},
    "Add texts": {
        "ingest": ingest.ingest_paths,
        "fetch": CommandGroup(
            help="Download open translations, or language families.",
            commands={"ebible": fetch.fetch_ebible, "glottolog": fetch.fetch_glottolog},
        ),
        "languages": CommandGroup(
            help="List the languages, or import their families.",
            commands={"import": ingest.import_languages},
            default=ingest.list_languages,
        ),
        "audit": audit.audit_editions,
    },
    "Query the catalog": {
        "editions": query.list_editions,
        "runs": query.list_runs,
        "show": query.show_passage,
        "sql": query.run_sql,
    },
    "Prepare sources, names and dictionaries": {
        "rank": sources.rank_sources,
        "align": sources.align_editions,
        "lexicon": CommandGroup(
            help="Build and curate the lexicon of names.",
            commands={
                "build": lexicon.build_lexicon,
                "list": lexicon.list_forms,
                "set": lexicon.set_forms,
                "approve": lexicon.approve_form,
                "reject": lexicon.reject_form,
                "reset": lexicon.reset_decisions,
                "import": lexicon.import_forms,
                "export": lexicon.export_forms,
            },
        ),
        "dictionary": CommandGroup(
            help="Import, induce and list bilingual dictionaries.",
            commands={
                "list": augment.list_dictionaries,
                "import": augment.import_dictionary,
                "induce": augment.induce_dictionary,
            },
        ),
    },
    "Draft on a CPU": {
        "draft": draft.draft_passages,
        "redraft": draft.redraft_run,
        "suggest": draft.suggest_passages,
    },
    "Train neural models": {
        "export": export.export_shard,
        "augment": CommandGroup(
            help="Make synthetic training pairs.",
            commands={
                "list": augment.list_sets,
                "dictionary": augment.augment_from_dictionary,
                "pivot": augment.augment_by_pivot,
                "substitute": augment.augment_by_substitution,
            },
        ),
        "train": train.train_model,
        "translate": train.translate_with_model,
    },
    "Combine and evaluate": {
        "hypotheses": CommandGroup(
            help="Import other systems' output.", commands={"import": combine.import_hypotheses}
        ),
        "combine": combine.combine_runs,
        "score": draft.score_runs,
        "ratings": CommandGroup(
            help="Collect blind human ratings of drafts.",
            commands={
                "export": ratings.export_ratings,
                "import": ratings.import_ratings,
                "summary": ratings.summarise_ratings,
            },
        ),
    },
    "Review and deliver": {
        "sync": sync.sync_project,
        "serve": review.serve_review_page,
        "accept": accept.accept_passages,
        "write": review.write_drafts,
        "check": check.check_edition,
        "report": review.write_report,
        "backtranslate": backtranslate.backtranslate_passages,
    },
    "Run experiments": {
        "study": study.run_study,
        "directions": study.score_directions,
        "overlap": study.count_overlap,
        "embeddings": study.plot_embeddings,
    },
    "Manage versions": {
        "log": versions.list_versions,
        "diff": versions.diff_versions,
        "revert": versions.revert_catalog,
        "remove": versions.remove_entries,
        "verify": versions.verify_catalog,
        "gc": versions.collect_garbage,
    },
}


class _RootCommand(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """List the commands under the headings of `COMMANDS_BY_TASK`."""
        for heading, names in COMMANDS_BY_TASK.items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (name.ljust(13), self.commands[name].get_short_help_str(200))
                        for name in names
                    ]
                )


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"verseweave {version('verseweave')}")
        raise typer.Exit


def _accept_root_options(
    catalog: Catalog = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the release."
        ),
    ] = False,
) -> None:
    """Draft a closed text into a new language from many parallel translations.

    Start with `corpus demo`, or with `corpus ingest` on a directory of Bibles.
    """


def _accept_group_options(catalog: Catalog = None) -> None:
    """Allow --catalog between a group's name and its subcommand."""


def _add_command(parent: typer.Typer, name: str, command: Command | CommandGroup) -> None:
    if not isinstance(command, CommandGroup):
        parent.command(name)(command)
        return
    group = typer.Typer(
        help=command.help,
        callback=command.default or _accept_group_options,
        invoke_without_command=bool(command.default),
        no_args_is_help=not command.default,
        rich_markup_mode=None,
    )
    for child_name, child in command.commands.items():
        _add_command(group, child_name, child)
    parent.add_typer(group, name=name)


# Plain help and tracebacks: loading Rich for them would double the start-up time.
app = typer.Typer(
    cls=_RootCommand,
    callback=_accept_root_options,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for task_commands in COMMANDS_BY_TASK.values():
    for command_name, task_command in task_commands.items():
        _add_command(app, command_name, task_command)
