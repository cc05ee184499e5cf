import pyarrow as pa

from verseweave.transliteration.relatives import SpellingIndex

TARGET_FORMS = ["Yakobo", "Yohana", "Petero", "Musa", "", ""]
CLOSE_FORMS = ["Yakobo", "Yohane", "Petro", "Musa", "Haruni", "Daudi"]
DISTANT_FORMS = ["James", "John", "Peter", "Moses", "Aaron", "David"]


def select_sources(spellings):
    index = SpellingIndex({edition: pa.array(forms) for edition, forms in spellings.items()})
    return list(index.select_sources("target", TARGET_FORMS, [4, 5]))


def test_closest_relative_is_selected_among_many_editions():
    spellings = {f"distant{index}": DISTANT_FORMS for index in range(50)} | {"close": CLOSE_FORMS}
    sources = select_sources(spellings)
    assert (sources[0], len(sources)) == ("close", 7)


def test_target_and_relative_without_requested_names_are_skipped():
    spellings = {"target": CLOSE_FORMS, "partial": TARGET_FORMS, "distant": DISTANT_FORMS}
    assert select_sources(spellings) == ["distant"]
