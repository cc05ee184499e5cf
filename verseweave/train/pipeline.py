"""The life cycle of a neural run: plan it, store it as running, train, and store its hypotheses."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from verseweave.adapters import find_engine
from verseweave.adapters.charword.presets import DIMENSION_KEYS
from verseweave.adapters.devices import get_gpu_names
from verseweave.adapters.engine import EngineError, read_curve
from verseweave.adapters.job import is_done
from verseweave.adapters.job_main import MODELS_DIRECTORY
from verseweave.adapters.library_versions import SHARED_LIBRARIES, write_requirements
from verseweave.adapters.settings import EngineSettings
from verseweave.catalog.change import Change
from verseweave.catalog.models import MODELS, lock_directory
from verseweave.catalog.output import OutputPath
from verseweave.catalog.requested_verses import list_skipped_verses
from verseweave.catalog.runs import RunRecord, load_run, put_run
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress, format_duration
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector
from verseweave.runs.storage import (
    build_draft_record,
    check_output_path,
    check_run_outputs,
    store_run,
)
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.records import Draft
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import NO_SPANS, Spans, Verses
from verseweave.train import job_directory
from verseweave.train.hypotheses import add_translations
from verseweave.train.inference import TrainedModel
from verseweave.train.leakage import find_training_verses
from verseweave.train.lines import DRAFTED, load_lines, merge_line_spans
from verseweave.train.planner import TrainingPlan
from verseweave.train.recipe import Recipe, read_recipe, resolve_engine_settings
from verseweave.train.request import TrainRequest
from verseweave.train.run_settings import TrainRunSettings, add_runtimes

_LONG_TRAINING_SECONDS = 1800


def train_model(context: Context, snapshot: Snapshot, request: TrainRequest) -> Draft:
    """Train and translate, or with `request.job_directory`, only write the job there."""
    selector = SourceSelector(
        context=context,
        snapshot=snapshot,
        target=request.target,
        seed_passages=request.seed_passages,
        random_seed=request.random_seed,
        named_sources=request.sources,
        licence_filter=request.licence_filter,
        method=request.ranking_method,
        top=request.source_count,
    )
    check_run_outputs(
        snapshot, request.run_name, request.output_path, target=request.target, kind="train"
    )
    recipe = read_recipe(request.recipe, request.recipe_overrides)
    engine = find_engine(request.engine)
    settings = resolve_engine_settings(
        engine, request.preset, {**recipe.setting_overrides, **request.setting_overrides}
    )
    if request.job_directory:
        job_directory.check_job_directory(request.job_directory)
    else:
        engine.prepare_runtime(settings)
        _report_device(recipe, settings, context.progress)
    plan, run = _plan_run(selector, request, recipe, settings)
    with Change(snapshot) as change:
        selector.store_ranking(change)
        put_run(snapshot, change, run)
        change.commit(f"Begin training {run.name}")
    models_directory = snapshot.root / MODELS
    if request.job_directory:
        stored_settings = Snapshot.open(snapshot.root).get_run_attributes(run.name).settings
        with request.job_directory.write_directory() as directory:
            job_directory.write_job_directory(
                directory, run.name, stored_settings, models_directory
            )
            write_requirements(directory, [*engine.libraries, *SHARED_LIBRARIES])
            plan.write_job_files(directory / MODELS_DIRECTORY)
            job_directory.omit_preserved_files(directory, request.job_directory.path, plan.job)
            job_directory.pack_job_inputs(directory / MODELS_DIRECTORY)
        return build_draft_record(run)
    _run_job(context, plan, run.name, models_directory)
    return _finish_run(context, run.name, request.output_path)


def collect_job(
    context: Context, snapshot: Snapshot, directory: Path, output_path: OutputPath | None
) -> Draft:
    """Store the results of the finished job in `directory`, and copy its models to the catalog."""
    check_output_path(output_path)
    run_name, job = job_directory.read_finished_job(directory)
    if snapshot.get_run_attributes(run_name).shared_settings.models != job.directory_names:
        raise InputError(
            f"The catalog's run {run_name} is no longer the job that {directory} holds."
        )
    job_directory.copy_finished_models(job, directory / MODELS_DIRECTORY, snapshot.root / MODELS)
    for stage_name, runtime in job.read_runtimes(snapshot.root / MODELS):
        activity = f"Trained {stage_name}" if stage_name else "Translated"
        context.progress.note(runtime.format_note(activity))
    return _finish_run(context, run_name, output_path)


def _report_device(recipe: Recipe, settings: EngineSettings, progress: Progress) -> None:
    """Report the GPUs or, if there is none, an estimate of the training time."""
    if device_names := get_gpu_names():
        progress.note(f"Training on {', '.join(device_names)}.")
        return
    step_count = sum(stage.length for stage in recipe.stages) * settings.steps
    seconds = step_count * settings.estimate_cpu_seconds_per_step()
    progress.note(
        f"There is no GPU. Training on this processor will take roughly {format_duration(seconds)}."
        + " Consider --preset tiny, --prepare DIR, or `corpus draft`."
        * (seconds > _LONG_TRAINING_SECONDS)
    )


def _plan_run(
    selector: SourceSelector, request: TrainRequest, recipe: Recipe, settings: EngineSettings
) -> tuple[TrainingPlan, RunRecord]:
    """Return the plan, and the run's record as it is stored before training."""
    snapshot, target, engine = selector.snapshot, request.target, find_engine(request.engine)
    passages = snapshot.parse_passages(target, request.passages)
    requested_spans = selector.resolve_passages(passages)
    sources = selector.select_sources(requested_spans)
    misaligned_spans = (
        {} if request.keep_misaligned else selector.find_misaligned_spans(sources, None)
    )
    parent_stage, seed = _resolve_parent(selector, request, settings, requested_spans)
    plan = TrainingPlan(
        selector=selector,
        sources=sources,
        requested_spans=requested_spans,
        misaligned_spans=misaligned_spans,
        recipe=recipe,
        engine_name=request.engine,
        settings=settings,
        strict=request.strict,
        parent_stage=parent_stage,
    )
    run_settings = TrainRunSettings(
        seed_passages=request.seed_passages or "all",
        passages=request.passages,
        random_seed=request.random_seed,
        recipe=recipe,
        strict=request.strict,
        has_literal_tags=True,
        parent_run=request.parent_run,
        misaligned_count=sum(map(len, misaligned_spans.values())),
        decision_count=plan.tagger.lexicon.decision_count
        if plan.tagger
        else len({pair.term_key for pair in plan.term_pairs}),
        language_known=engine.is_pretrained_on(snapshot.get_edition(target).language, settings),
        job=plan.job,
    )
    input_spans = merge_line_spans([line for line in plan.input_lines if line.role == DRAFTED])
    return plan, RunRecord(
        name=request.run_name
        or f"{target[:100]}-{recipe.name[:50]}-{plan.job.translation_directory_name[:6]}",
        kind="train",
        engine=request.engine,
        target=target,
        sources=sources,
        settings=run_settings.to_json(),
        libraries=engine.libraries,
        seed=seed,
        drafted_spans=NO_SPANS,
        hypotheses=[],
        skipped_verses=list_skipped_verses(
            snapshot, [target, *sources], passages, requested_spans, input_spans
        ),
        state="prepared" if request.job_directory else "running",
        resource_inputs=plan.mix_inputs,
    )


def _resolve_parent(
    selector: SourceSelector,
    request: TrainRequest,
    settings: EngineSettings,
    requested_spans: Spans,
) -> tuple[str | None, Verses]:
    """Return the directory name of the parent run's last stage, if any, and the effective seed.

    The effective seed includes the target's verses that the parent was trained on.
    """
    if not request.parent_run:
        return None, selector.seed
    snapshot, target = selector.snapshot, request.target
    parent = TrainedModel(selector.context, snapshot, request.parent_run)
    if {request.engine, parent.run.engine} != {
        "charword"
    } or request.parent_run == request.run_name:
        raise InputError("--parent takes another run of the charword engine, for that engine.")
    for key in DIMENSION_KEYS:
        if settings.to_dict()[key] != (parent_value := parent.job.settings.to_dict()[key]):
            raise InputError(f"The parent has {key}={parent_value}. Set the same.")
    parent_verses = find_training_verses(snapshot, parent.run, target)
    is_leaked = requested_spans.mask_overlapping(parent_verses) & ~requested_spans.mask_overlapping(
        selector.seed
    )
    if is_leaked.any():
        raise InputError(
            f"{request.parent_run} was trained on {is_leaked.sum():,} of the requested verses of "
            f"{target}."
        )
    seed = snapshot.read_verses(target, filter_spans=Spans.union([parent_verses, selector.seed]))
    return parent.job.stages[-1].directory_name, seed


def _run_job(context: Context, plan: TrainingPlan, run_name: str, models_directory: Path) -> None:
    """Train and translate. On an exception, store the run as stopped or failed, and raise."""
    try:
        # Concurrent recipes share a vocabulary, so its lock is not held during training.
        if not is_done(models_directory / plan.job.vocabulary):
            with lock_directory(models_directory / plan.job.vocabulary, blocking=True):
                plan.write_vocabulary_text(models_directory)
                plan.job.build_vocabulary(models_directory, context.progress)
        with ExitStack() as stack:
            for directory_name in plan.job.directory_names:
                if not is_done(models_directory / directory_name):
                    stack.enter_context(lock_directory(models_directory / directory_name))
            plan.write_job_files(models_directory)
            plan.job.run_stages(models_directory, context.progress)
    except BaseException as error:
        run = load_run(Snapshot.open(context.root), run_name)
        _store_with_curves(
            context,
            replace(run, state="stopped")
            if isinstance(error, KeyboardInterrupt)
            else replace(run, state="failed", settings={**run.settings, "error": str(error)}),
        )
        context.progress.note(f"The run {run_name} is not finished. The same command resumes it.")
        if isinstance(error, OSError):
            raise EngineError(f"Training cannot continue: {error}.") from error
        raise


def _finish_run(context: Context, run_name: str, output_path: OutputPath | None) -> Draft:
    """Read the finished job's translations, and store them as the run's hypotheses."""
    snapshot, models_directory = Snapshot.open(context.root), context.root / MODELS
    run = load_run(snapshot, run_name)
    job = TrainRunSettings.from_json(run.settings).job
    lines, translations = (
        load_lines(models_directory / job.translation_directory_name),
        job.read_translations(models_directory),
    )
    run = add_translations(snapshot, run, lines, translations, context.workers)
    return _store_with_curves(context, run, output_path)


def _store_with_curves(
    context: Context, run: RunRecord, output_path: OutputPath | None = None
) -> Draft:
    """Store `run`, its runtimes and its stages' learning curves as one version."""
    job = TrainRunSettings.from_json(run.settings).job
    run = replace(
        run, settings=add_runtimes(run.settings, job.read_runtimes(context.root / MODELS))
    )
    rows = [
        {"run": run.name, "stage": stage.name, **metrics.to_dict()}
        for stage in job.stages
        for metrics in read_curve(context.root / MODELS / stage.directory_name)
    ]
    curves = pa.Table.from_pylist(rows, get_arrow_schema(Kind.CURVES))
    return store_run(
        context,
        Snapshot.open(context.root),
        run,
        message=f"Training {run.name} {run.state}",
        output_path=output_path,
        before_commit=lambda change: change.put_entry(
            change.prepare_entry(Kind.CURVES, run.name, curves)
        ),
    )
