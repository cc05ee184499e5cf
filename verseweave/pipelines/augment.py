"""`corpus augment`: store synthetic pairs from a dictionary, a pivot or word substitution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verseweave.adapters.engine import require_modules
from verseweave.augment.substitution import SubstitutionVariant, WordSubstituter
from verseweave.catalog.resources import list_glosses, store_resource
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.records import Aid
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Verses, pair_verses
from verseweave.text.tokenise import Tokeniser


@dataclass(frozen=True, kw_only=True)
class PivotRequest:
    """The arguments of `Corpus.augment_pivot`."""

    edition: str
    pivot_edition: str
    model: str
    output_language: str | None
    passages: str
    set_name: str


@dataclass(frozen=True, kw_only=True)
class SubstitutionRequest:
    """The arguments of `Corpus.augment_substitute`."""

    target: str
    source: str
    seed_passages: str | None
    dictionary: str
    variant: SubstitutionVariant
    replaces_originals: bool
    step_count: int
    hidden_size: int
    random_seed: int
    set_name: str


class _SyntheticPair(NamedTuple):
    source_text: str
    target_text: str
    verse_index: int
    """The index of the verse that the pair was generated from."""


def store_dictionary_pairs(snapshot: Snapshot, dictionary: str, *, set_name: str) -> Aid:
    """Store one pair for each row of `dictionary`, with no edition, reference or keys."""
    entry = snapshot.get_entry(Kind.DICTIONARY, dictionary)
    rows = [
        (row["gloss_language"], row["language"], row["gloss"], row["word"], *[None] * 4)
        for row in snapshot.read_table(entry).to_pylist()
    ]
    attributes = replace(
        ResourceAttributes.from_json(entry.attributes), origin=f"the entries of {dictionary}"
    )
    return store_resource(snapshot, Kind.PAIRS, set_name, rows, attributes, {entry.id: entry.file})


def store_pivot_pairs(context: Context, snapshot: Snapshot, request: PivotRequest) -> Aid:
    """Pair the verses of `request.edition` with machine translations of `request.pivot_edition`."""
    edition, pivot = request.edition, request.pivot_edition
    if edition == pivot or pivot not in snapshot.list_parallel_editions(edition):
        raise InputError(f"{pivot} must be another edition of the same collection as {edition}.")
    verses = read_seed(snapshot, edition, request.passages)
    pivot_verses, target_verses = pair_verses(
        snapshot.read_verses(pivot, filter_spans=verses), verses
    )
    language, translations = _translate_pivot(context, snapshot, request, pivot_verses.texts)
    pairs = [
        _SyntheticPair(translation, text, index)
        for index, (translation, text) in enumerate(
            zip(translations, target_verses.texts, strict=True)
        )
        if translation
    ]
    attributes = ResourceAttributes(
        language=snapshot.get_edition(edition).language,
        from_languages=[language],
        edition=edition,
        origin=f"{pivot} translated by {request.model}, beside {edition}",
    )
    return _store_pairs(
        snapshot,
        pairs,
        target_verses,
        set_name=request.set_name,
        attributes=attributes,
        input_editions=[edition, pivot],
    )


def _translate_pivot(
    context: Context, snapshot: Snapshot, request: PivotRequest, texts: Sequence[str]
) -> tuple[str, list[str]]:
    """Translate `texts` with `request.model`. Return the output language and the translations."""
    language = request.output_language
    if request.model not in snapshot.entries[Kind.RUN]:
        from verseweave.adapters.huggingface.pretrained import translate_with_pretrained
        from verseweave.ingest.readers.metadata import normalise_language

        if not language:
            raise InputError(
                f"There is no run {request.model!r}. For a pretrained model, give --into."
            )
        language = normalise_language(language)
        tags = (
            f"__opt_src_{snapshot.get_edition(request.pivot_edition).language} "
            f"__opt_tgt_{language} "
        )
        with context.progress.meter("Translating", len(texts)) as update_progress:
            return language, translate_with_pretrained(
                request.model,
                tags,
                texts,
                lambda completed_count: update_progress(completed_count, ""),
            )
    attributes = snapshot.get_run_attributes(request.model)
    if attributes.kind == "draft":
        from verseweave.pipelines.text_translation import translate_texts

        hypotheses = translate_texts(
            context, snapshot, request.model, texts, request.pivot_edition, updates_cache=True
        )
        target_language = snapshot.get_edition(attributes.target).language
        return target_language, [hypothesis.text for hypothesis in hypotheses]
    from verseweave.train.inference import TrainedModel

    editions = [attributes.target, *attributes.sources]
    output_edition = next(
        (name for name in editions if snapshot.get_edition(name).language == language), language
    )
    model = TrainedModel(context, snapshot, request.model, target_override=output_edition)
    return snapshot.get_edition(model.target).language, model.translate_texts(
        texts, request.pivot_edition
    )


def store_substitution_pairs(
    context: Context, snapshot: Snapshot, request: SubstitutionRequest
) -> Aid:
    """Substitute words in the seed's pairs, following Kang and Kudrolli (2019, section 4.6).

    The language models are trained on the source's whole text, and on no target text.
    """
    target, source, variant = request.target, request.source, request.variant
    if min(variant.top, request.step_count, request.hidden_size) < 1 or variant.ignore < 0:
        raise InputError("--top, --steps and --size must be 1 or more, and --ignore 0 or more.")
    entry = snapshot.get_entry(Kind.DICTIONARY, request.dictionary)
    dictionary_attributes = ResourceAttributes.from_json(entry.attributes)
    gloss_pairs = list_glosses(snapshot, [entry], snapshot.get_edition(source).language)
    if not gloss_pairs or dictionary_attributes.language != snapshot.get_edition(target).language:
        raise InputError(f"{request.dictionary} is not a dictionary between {target} and {source}.")
    require_modules(["torch"])
    from verseweave.adapters.language_models import LanguageModels

    all_source_verses = snapshot.read_verses(source)
    source_verses, target_verses = pair_verses(
        all_source_verses,
        read_seed(snapshot, target, request.seed_passages, random_seed=request.random_seed),
    )
    source_tokeniser, target_tokeniser = (
        Tokeniser.from_texts(verses.texts) for verses in (source_verses, target_verses)
    )
    train_sentences, seed_sentences = (
        list(map(source_tokeniser.split_lowercase, verses.texts))
        for verses in (all_source_verses, source_verses)
    )
    models = LanguageModels(
        train_sentences,
        request.step_count,
        request.hidden_size,
        request.random_seed,
        context.progress,
    )
    substituter = WordSubstituter(
        gloss_pairs,
        models.words,
        {word for sentence in seed_sentences for word in sentence},
        variant,
    )
    predictions = context.progress.track(
        models.predict_probabilities(seed_sentences), "Substituting", len(seed_sentences)
    )
    pairs = [
        _SyntheticPair(source_text, target_text, index)
        for index, word_scores in enumerate(predictions)
        for source_text, target_text in substituter.generate_pairs(
            source_tokeniser.tokenise(source_verses.texts[index]),
            target_tokeniser.tokenise(target_verses.texts[index]),
            word_scores,
        )
    ]
    attributes = ResourceAttributes(
        language=snapshot.get_edition(target).language,
        from_languages=[snapshot.get_edition(source).language],
        edition=target,
        origin=f"words of {source} and {target} swapped by {request.dictionary}",
        variant=variant.to_json(),
        replaces=request.replaces_originals,
        induced_from=dictionary_attributes.induced_from or {},
    )
    return _store_pairs(
        snapshot,
        pairs,
        target_verses,
        set_name=request.set_name,
        attributes=attributes,
        input_editions=[target, source],
    )


def _store_pairs(
    snapshot: Snapshot,
    pairs: Sequence[_SyntheticPair],
    verses: Verses,
    *,
    set_name: str,
    attributes: ResourceAttributes,
    input_editions: Sequence[str],
) -> Aid:
    """Store `pairs`, each with the reference and keys of its verse in `verses`."""
    if not pairs:
        raise InputError("No pair could be made. Give more passages, or less restrictive options.")
    verse_columns = list(
        zip(verses.refs, verses.keys.tolist(), verses.last_keys.tolist(), strict=True)
    )
    rows = [
        (
            attributes.from_languages[0],
            attributes.language,
            pair.source_text,
            pair.target_text,
            attributes.edition,
            *verse_columns[pair.verse_index],
        )
        for pair in pairs
    ]
    return store_resource(
        snapshot, Kind.PAIRS, set_name, rows, attributes, snapshot.get_input_files(input_editions)
    )
