"""Names, families and genera from the CLDF release of Glottolog (CC BY 4.0)."""

from collections import Counter

from verseweave.ingest.fetch.download import CachedDownloader, FetchError
from verseweave.ingest.fetch.table import fetch_table
from verseweave.ingest.languages import LanguageAttributes

URL = "https://raw.githubusercontent.com/glottolog/glottolog-cldf/master/cldf"

# Glottolog lists these as families, but their members are not genealogically related.
_PSEUDO_FAMILIES = {"Bookkeeping", "Unclassifiable", "Unattested", "Sign Language", "Pidgin"}
_PSEUDO_FAMILIES |= {"Artificial Language", "Mixed Language", "Speech Register"}


def fetch_families(downloader: CachedDownloader) -> dict[str, LanguageAttributes]:
    """Map each ISO 639-3 code to its name, family and genus."""
    columns = ("ID", "Name", "ISO639P3code", "Level")
    languoids = {row["ID"]: row for row in fetch_table(downloader, "languages.csv", columns)}
    ancestors = {
        row["Language_ID"]: [
            ancestor for ancestor in row["Value"].split("/") if ancestor in languoids
        ]
        for row in fetch_table(downloader, "values.csv", ("Language_ID", "Parameter_ID", "Value"))
        if row["Parameter_ID"] == "classification"
    }
    groups_by_glottocode = {
        glottocode: [
            ancestor
            for ancestor in [*ancestors.get(glottocode, []), glottocode]
            if languoids[ancestor]["Level"] == "family"
        ]
        for glottocode in languoids
    }
    language_counts = Counter(
        group
        for glottocode, row in languoids.items()
        if row["Level"] == "language"
        for group in groups_by_glottocode[glottocode]
    )
    names = {glottocode: row["Name"] for glottocode, row in languoids.items()}
    if not language_counts:
        raise FetchError(f"{downloader.url}/values.csv classifies no language. Check --base-url.")
    return {
        row["ISO639P3code"]: {
            "name": row["Name"],
            **_select_family_and_genus(groups_by_glottocode[glottocode], language_counts, names),
        }
        for glottocode, row in languoids.items()
        if row["ISO639P3code"]
    }


def _select_family_and_genus(
    groups: list[str], language_counts: Counter[str], names: dict[str, str]
) -> LanguageAttributes:
    """Return the family and genus of a language, given its `groups` from the root down.

    Glottolog has no genera, so the genus is the largest branch with at most half of the family.
    """
    if not groups:
        return {"family": "Isolate"}
    family, *branches = groups
    if names[family] in _PSEUDO_FAMILIES:
        return {"family": "Unclassified"}
    genus = next(
        (branch for branch in branches if 2 * language_counts[branch] <= language_counts[family]),
        groups[-1],
    )
    return {"family": names[family], "genus": names[genus]}
