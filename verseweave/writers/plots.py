"""Plot files: the shared figure style, and the plot of word embeddings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from verseweave.adapters.engine import require_modules
from verseweave.catalog.output import OutputPath
from verseweave.errors import InputError

_LABELLED_WORDS = 6


def check_plot_path(path: Path) -> None:
    require_modules(["matplotlib", "sklearn"], "study")
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot tell the format of {path}. End it in .png, .svg or .pdf.")


@contextmanager
def open_figure(
    title: str,
    axes_count: int,
    size: tuple[float, float],
    output: OutputPath,
    **subplot_options: Any,
) -> Iterator[Any]:
    import matplotlib.figure

    # A $ in a label is text, and not the start of a formula.
    style: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}
    with matplotlib.rc_context(style):
        figure = matplotlib.figure.Figure(size, dpi=130, layout="constrained")
        figure.suptitle(title, wrap=True)
        yield figure.subplots(1, axes_count, squeeze=False, **subplot_options)[0]
        with output.write_file() as temporary_path:
            figure.savefig(temporary_path, format=output.path.suffix[1:].lower())


def plot_embedding_scatter(
    vectors: Any, labels: Sequence[tuple[str, str]], title: str, output: OutputPath
) -> None:
    """`labelled` has the language and the word of each vector, each language's commonest first."""
    from sklearn.manifold import TSNE

    from verseweave.text.romanise import romanise

    model = TSNE(perplexity=min(30, (len(labels) - 1) / 3), metric="cosine", random_state=0)
    points = model.fit_transform(np.asarray(vectors, np.float32))
    with open_figure(title, 1, (7.5, 6.5), output) as (axes,):
        for language in dict.fromkeys(language for language, _ in labels):
            indices = [index for index, label in enumerate(labels) if label[0] == language]
            axes.scatter(*points[indices].T, s=14, alpha=0.75, label=language)
            for index in indices[:_LABELLED_WORDS]:
                # The plot's font has few scripts.
                word = labels[index][1]
                axes.annotate(
                    word if max(word) < "\u0530" else romanise(word), points[index], fontsize=8
                )
        axes.set(xticks=[], yticks=[])
        axes.figure.legend(loc="outside right center", frameon=False)
