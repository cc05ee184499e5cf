"""Count the keystrokes of a simulated translator who types Romans and takes each right completion.

A typed character, Tab and Backspace each cost one keystroke. Tab takes the completion's next word
or punctuation mark, and the space after it. The translator never takes the rest of a verse at once.
The script adds a run to the catalog, so give it a copy.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from queue import PriorityQueue

import regex
from harness import print_table

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.verses import get_explicit_spans

_TAB_UNIT = regex.compile(r"\s*(?:[^\w'’\s]*[\w'’]+|[^\w'’\s]+)\s?")

Complete = Callable[[str], Iterator[str]]
"""Takes a prefix, and yields the rest of the best completion in parts."""


def count_keystrokes(reference: str, complete: Complete) -> int:
    """As on the review page, a completion is kept while the typed text follows it."""
    position = keystroke_count = 0
    suggestion, parts = "", complete("")
    while position < len(reference):
        # A suggestion that is already wrong is not decoded any further.
        while (
            not (match := _TAB_UNIT.match(suggestion))
            or (match.end() == len(suggestion) and not suggestion.endswith(" "))
        ) and reference.startswith(suggestion, position):
            if (part := next(parts, None)) is None:
                break
            suggestion += part
        unit, length = match[0] if match else "", 1
        if unit and reference.startswith(unit, position):
            length = len(unit)
        elif len(unit) > 3 and unit[-1] == " " and reference.startswith(unit[:-1], position):
            # Tab, and then Backspace to delete the space.
            length, keystroke_count = len(unit) - 1, keystroke_count + 1
        typed_text = reference[position : position + length]
        position, keystroke_count = position + length, keystroke_count + 1
        if suggestion.startswith(typed_text):
            suggestion = suggestion[length:]
        else:
            suggestion, parts = "", complete(reference[:position])
    return keystroke_count


def simulate_drafter(corpus: Corpus, run: str, verses, step: int, learns: bool) -> int:
    """Type every `step`th verse. With `learns`, each verse then counts as accepted."""
    snapshot = Snapshot.open(corpus.root)
    run_completer = corpus._completers.load_completer(corpus._context, snapshot, run)
    (completer,) = run_completer._completers
    # The first call reads the catalog's accepted verses, and would replace those set below.
    run_completer.open_verse(snapshot, (0, 0))
    starts, stops = completer.spans.find_overlap_bounds(verses)
    keystroke_count, accepted_texts = 0, {}
    for index, text in enumerate(verses.texts):
        span = int(verses.keys[index]), int(verses.last_keys[index])
        if index % step == 0:
            verse = run_completer.open_verse(snapshot, span)
            keystroke_count += (
                count_keystrokes(text, verse.generate_best_parts) if verse else len(text)
            )
        if learns and starts[index] < stops[index]:
            accepted_texts[int(starts[index]), int(stops[index])] = text
            completer.set_recent_verses(accepted_texts)
    return keystroke_count


def complete_with_thot(translator, prefix: str) -> Iterator[str]:
    """Only the tokens from the prefix's last are joined, so the prefix's spacing cannot differ."""
    translator.set_prefix(prefix)
    tokens = next(translator.get_current_results()).target_tokens
    ranges = translator.prefix_word_ranges
    rest = translator.target_detokenizer.detokenize(tokens[max(len(ranges) - 1, 0) :])
    rest = rest[len(prefix.rstrip()) - ranges[-1].start :] if ranges else rest
    yield rest.lstrip() if prefix.endswith(" ") else rest


def simulate_thot(snapshot: Snapshot, source: str, seed, verses, step: int, learns: bool) -> int:
    """Type every `step`th verse. With `learns`, the model is then trained on each verse."""
    from machine.tokenization import LatinWordDetokenizer, LatinWordTokenizer
    from machine.translation import (
        InteractiveTranslatorFactory,
        error_correction_word_graph_processor,
    )
    from thot_peer import train_model

    # Its queue of 1,000 hypotheses blocks for ever on a larger word graph.
    error_correction_word_graph_processor.PriorityQueue = lambda maxsize: PriorityQueue()
    source_verses, keystroke_count = snapshot.read_verses(source), 0
    with train_model(source_verses.get_texts(seed), seed.texts) as model:
        factory = InteractiveTranslatorFactory(model, LatinWordTokenizer(), LatinWordDetokenizer())
        pairs = zip(source_verses.get_texts(verses), verses.texts, strict=True)
        for index, (source_text, text) in enumerate(pairs):
            if index % step == 0:
                has_graph = source_text and not model.get_word_graph(source_text).is_empty
                complete = partial(complete_with_thot, factory.create(source_text))
                keystroke_count += count_keystrokes(text, complete) if has_graph else len(text)
            if learns and source_text:
                model.train_segment(source_text, text)
    return keystroke_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--seed", default="LUK")
    parser.add_argument("--passages", default="ROM", help="the part of Romans to type")
    parser.add_argument("--systems", default="drafter,thot")
    parser.add_argument("--step", type=int, default=1, help="count only every STEPth verse")
    parser.add_argument("--static", action="store_true", help="learn nothing from typed verses")
    options = parser.parse_args()
    corpus, rows = Corpus(options.catalog, workers=1), []
    for target in options.targets:
        run = f"{target}-completion"
        if run not in {row.run for row in corpus.runs()}:
            corpus.draft(target, seed=options.seed, passages="ROM", run=run)
        snapshot = Snapshot.open(corpus.root)
        seed, verses = (
            snapshot.read_verses(target, get_explicit_spans(snapshot.parse_passages(target, text)))
            for text in (options.seed, options.passages)
        )
        character_count = sum(map(len, verses.texts[:: options.step]))
        source = snapshot.get_run_attributes(run).sources[0]
        for system in options.systems.split(","):
            start_time = time.process_time()
            keystroke_count = (
                simulate_thot(snapshot, source, seed, verses, options.step, not options.static)
                if system == "thot"
                else simulate_drafter(corpus, run, verses, options.step, not options.static)
            )
            seconds = time.process_time() - start_time
            ratio = f"{keystroke_count / character_count:.1%}"
            rows.append([target, source, system, character_count, ratio, f"{seconds:.0f}"])
            print(*rows[-1], file=sys.stderr, flush=True)
    print_table(
        ["Target", "Best source", "System", "Characters", "Keystrokes", "CPU seconds"], rows
    )


if __name__ == "__main__":
    main()
