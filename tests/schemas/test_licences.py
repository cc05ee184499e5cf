import pytest

from verseweave.errors import InputError
from verseweave.schemas.licences import (
    LICENCE_TYPES,
    LicenceFilter,
    format_rights,
    identify_licence,
)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("by-nc-nd", "CC BY-NC-ND"),
        ("CC-BY-SA-4.0", "CC BY-SA 4.0"),
        ("cc_by_nd", "CC BY-ND"),
        ("CC BY 4.0; © 2010 Example", "CC BY 4.0"),
        ("Creative Commons: BY-SA 4.0", "CC BY-SA 4.0"),
        ("Creative Commons Attribution 3.0 Brazil", "CC BY 3.0"),
        ("© 2010. Creative Commons Attribution ShareAlike 4.0, International", "CC BY-SA 4.0"),
        (
            "Creative Commons Attribution-Noncommercial-No Derivative Works license 4.0.",
            "CC BY-NC-ND 4.0",
        ),
        ("https://creativecommons.org/licenses/by-nd/4.0/deed.tr", "CC BY-ND 4.0"),
        ("CC BY 4.0, for non-commercial use", "CC BY-NC 4.0"),
        ("CC BY-SA 4.0; Public Domain", "CC BY-SA 4.0"),
        ("CC0-1.0", "Public Domain"),
        ("This text is in the public domain.", "Public Domain"),
        ("Creative Commons Attribution - Pas de Modification 4.0", "None"),
        ("© 2020 Example. Its base text is in the public domain.", "None"),
        ("This text is not in the public domain.", "None"),
        ("By permission of the publisher", "None"),
        ("Unknown", "None"),
        (None, "None"),
    ],
)
def test_licence_is_identified(statement, expected):
    assert str(identify_licence(statement)) == expected


def test_rights_have_each_licence_once():
    link = "http://creativecommons.org/licenses/by/4.0/"
    assert format_rights([link, "by"], "© 2001  Example") == "CC BY 4.0; © 2001 Example"
    assert format_rights(["Public Domain"], "public domain") == "Public Domain"
    assert format_rights(["Unknown"], "") is None


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("derivatives", ["Public Domain", "CC BY", "CC BY-SA", "CC BY-NC", "CC BY-NC-SA"]),
        ("Derivatives, commercial", ["Public Domain", "CC BY", "CC BY-SA"]),
        ("public-domain,cc-by", ["Public Domain", "CC BY"]),
        (None, [*LICENCE_TYPES, "© Example", None]),
    ],
)
def test_filter_allows_expected_licences(names, expected):
    statements = [*LICENCE_TYPES, "© Example", None]
    assert list(filter(LicenceFilter.parse(names).allows, statements)) == expected


def test_unknown_filter_name_is_rejected():
    with pytest.raises(InputError, match="derivatives"):
        LicenceFilter.parse("derivative")
