"""Write verseweave/numbering/profile.txt from public-domain Bibles in English numbering."""

import re
from itertools import groupby
from pathlib import Path

import numpy as np
from harness import create_parser, read_books

from verseweave.schemas.books import BOOKS

PROFILE = Path(__file__).parents[1] / "verseweave" / "numbering" / "profile.txt"
EDITIONS = [
    *("eng-asv", "eng-web", "eng-ylt", "arb-svd", "ces-bkr", "cmn-cuvs", "deu-elb1905"),
    *("ell-vamvas", "epo-london", "fra-lsg1910", "ita-diodati", "mri-bib", "pes-opt"),
    *("spa-rv1909", "tgl-1905", "vie-1934"),
]
HEADER = """\
# Typical verse lengths, an average verse being 100. Made by benchmarks/length_profile.py.
# Book, chapter, then each verse in English numbering from verse 0, a Psalm's title. 0 is none.
"""
_TITLE = re.compile(r"(\[.*?\]\.) (.*)")


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    bibles = [read_books(data_directory, edition, BOOKS[:66]) for edition in EDITIONS]
    refs = list(read_books(data_directory, "eng-kjv", BOOKS[:66]))
    lengths = np.array([[len(bible.get(ref, "")) or np.nan for ref in refs] for bible in bibles])
    means = np.nanmean(lengths, axis=1, keepdims=True)
    typical_lengths = dict(zip(refs, np.nanmedian(100 * lengths / means, axis=0), strict=True))
    # Most editions put a Psalm's title in verse 1. The ASV brackets it, and the WEB has none.
    (asv, web), (asv_mean, web_mean) = bibles[:2], means[:2, 0]
    for ref in refs:
        if re.fullmatch(r"PSA \d+:1", ref) and asv[ref].startswith("["):
            title = _TITLE.match(asv[ref])
            title_length = len(title[1]) if title else len(asv[ref]) - len(web[ref])
            typical_lengths[ref[:-1] + "0"] = 100 * title_length / asv_mean
            typical_lengths[ref] = 100 * len(web[ref]) / web_mean
    lines = []
    for chapter, verses in groupby(refs, lambda ref: ref.partition(":")[0]):
        row = [typical_lengths.get(f"{chapter}:0", 0), *(typical_lengths[ref] for ref in verses)]
        lines.append(" ".join([chapter, *(str(round(length)) for length in row)]) + "\n")
    PROFILE.write_text(HEADER + "".join(lines), "ascii", newline="\n")


if __name__ == "__main__":
    main()
