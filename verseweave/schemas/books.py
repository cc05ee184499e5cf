"""The books of the Bible, and the names that people give them."""

import re
from functools import cache

# USFM codes in Paratext's order, which fixes each book's number.
BOOKS = tuple(
    """GEN EXO LEV NUM DEU JOS JDG RUT 1SA 2SA 1KI 2KI 1CH 2CH EZR NEH EST JOB PSA PRO ECC SNG ISA
    JER LAM EZK DAN HOS JOL AMO OBA JON MIC NAM HAB ZEP HAG ZEC MAL MAT MRK LUK JHN ACT ROM 1CO 2CO
    GAL EPH PHP COL 1TH 2TH 1TI 2TI TIT PHM HEB JAS 1PE 2PE 1JN 2JN 3JN JUD REV TOB JDT ESG WIS SIR
    BAR LJE S3Y SUS BEL 1MA 2MA 3MA 4MA 1ES 2ES MAN PS2 ODA PSS JSA JDB TBS SST DNT BLT XXA XXB XXC
    XXD XXE XXF XXG FRT BAK OTH 3ES EZA 5EZ 6EZ INT CNC GLO TDX NDX DAG PS3 2BA LBA JUB ENO 1MQ 2MQ
    3MQ REP 4BA LAO""".split()  # noqa: SIM905
)
BOOK_NUMBERS = {code: number for number, code in enumerate(BOOKS, start=1)}

# English names first, then the OSIS codes and abbreviations that are not a plain prefix of one.
_NAMES = """
GEN Genesis, Gn; EXO Exodus; LEV Leviticus, Lv, Le; NUM Numbers, Nm, Nb; DEU Deuteronomy, Dt;
JOS Joshua, Jsh, Josue; JDG Judges, Jdgs, Jg, Jgs; RUT Ruth, Rth, Rt;
1SA 1 Samuel, 1Sm, 1 Kingdoms; 2SA 2 Samuel, 2Sm, 2 Kingdoms;
1KI 1 Kings, 1Kgs, 1Kg, 3 Kingdoms; 2KI 2 Kings, 2Kgs, 2Kg, 4 Kingdoms;
1CH 1 Chronicles; 2CH 2 Chronicles; EZR Ezra; NEH Nehemiah; EST Esther, Esth, Es; JOB Job, Jb;
PSA Psalms, Psalm, Ps, Psm, Pslm; PRO Proverbs, Prv, Pr; ECC Ecclesiastes, Eccl, Eccles, Ec,
Qoheleth; SNG Song of Solomon, Song of Songs, Song, Son, SoS, Sg, Sol, Canticles,
Canticle of Canticles; ISA Isaiah; JER Jeremiah, Jr; LAM Lamentations, La, Lm; EZK Ezekiel;
DAN Daniel, Dn, Da; HOS Hosea; JOL Joel, Jl; AMO Amos; OBA Obadiah; JON Jonah, Jnh; MIC Micah;
NAM Nahum; HAB Habakkuk, Hb; ZEP Zephaniah, Zp; HAG Haggai, Hg; ZEC Zechariah, Zc; MAL Malachi, Ml;
MAT Matthew, Mt; MRK Mark, Mk, Mr; LUK Luke, Lk; JHN John, Jn; ACT Acts, Acts of the Apostles;
ROM Romans, Rm; 1CO 1 Corinthians; 2CO 2 Corinthians; GAL Galatians; EPH Ephesians;
PHP Philippians, Phil, Phi, Pp; COL Colossians; 1TH 1 Thessalonians; 2TH 2 Thessalonians;
1TI 1 Timothy, 1Tm; 2TI 2 Timothy, 2Tm; TIT Titus; PHM Philemon, Phlm, Pm; HEB Hebrews;
JAS James, Jm; 1PE 1 Peter, 1Pt; 2PE 2 Peter, 2Pt; 1JN 1 John, 1Jhn; 2JN 2 John, 2Jhn;
3JN 3 John, 3Jhn; JUD Jude, Jd, Jde; REV Revelation, Revelations, Revelation of John, Re, Rv,
Apocalypse; TOB Tobit, Tb; JDT Judith, Jdth; ESG Esther Greek, Greek Esther, EsthGr, AddEsth,
Additions to Esther; WIS Wisdom, Wisdom of Solomon; SIR Sirach, Ecclesiasticus; BAR Baruch;
LJE Letter of Jeremiah, Epistle of Jeremiah, EpJer; S3Y Prayer of Azariah, PrAzar,
Song of the Three Young Men; SUS Susanna; BEL Bel and the Dragon; 1MA 1 Maccabees;
2MA 2 Maccabees; 3MA 3 Maccabees; 4MA 4 Maccabees; 1ES 1 Esdras; 2ES 2 Esdras;
MAN Prayer of Manasseh, Prayer of Manasses, PrMan; PS2 Additional Psalm, AddPs; ODA Odes;
PSS Psalms of Solomon, PssSol; JSA JoshA; JDB JudgB; TBS TobS; SST SusTh; DNT DanTh; BLT BelTh;
EZA 4Ezra; 5EZ 5Ezra; 6EZ 6Ezra; DAG Daniel Greek, DanGr, AddDan; PS3 5ApocSyrPss; 2BA 2Baruch;
LBA EpBar; JUB Jubilees; ENO Enoch, 1En; 1MQ 1Meq; 2MQ 2Meq; 3MQ 3Meq; REP Reproof; 4BA 4Baruch;
LAO Laodiceans, EpLao
"""
_ORDINALS = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "first": "1", "second": "2", "third": "3"}
_ORDINALS |= {"1st": "1", "2nd": "2", "3rd": "3", "4th": "4"}


def _normalise_name(name: str) -> str:
    """Lower-case `name`, remove its separators, and write a leading ordinal as a digit."""
    first_word, *other_words = re.findall(r"[^\W_]+", name.lower()) or [""]
    return "".join(
        [_ORDINALS.get(first_word, first_word) if other_words else first_word, *other_words]
    )


@cache
def get_numbers_by_name() -> dict[str, int]:
    """Map each code and name, in lower case and without spaces, to its book's number."""
    numbers_by_name = {code.lower(): number for code, number in BOOK_NUMBERS.items()}
    for entry in _NAMES.split(";"):
        code, names = entry.split(maxsplit=1)
        for name in names.split(","):
            numbers_by_name.setdefault(_normalise_name(name), BOOK_NUMBERS[code])
    return numbers_by_name


def get_english_name(number: int) -> str:
    """Return the English name of the book `number`, or its code if it has none."""
    code = BOOKS[number - 1]
    match = re.search(rf"(?:^|;)\s*{code} ([^,;]+)", _NAMES)
    return " ".join(match[1].split()) if match else code


def find_exact_book_number(name: str) -> int | None:
    """Like `find_book_number` without prefix matching, for a `name` that may not be a book."""
    return get_numbers_by_name().get(_normalise_name(name)) if len(name) > 2 else None


def find_book_number(name: str) -> int | None:
    """Return the number for a USFM or OSIS code, an English name or a clear abbreviation."""
    if name in BOOK_NUMBERS:
        return BOOK_NUMBERS[name]
    numbers_by_name, normalised_name = get_numbers_by_name(), _normalise_name(name)
    if normalised_name in numbers_by_name:
        return numbers_by_name[normalised_name]
    if len(normalised_name) < 2:
        return None
    matches = {
        number
        for book_name, number in numbers_by_name.items()
        if book_name.startswith(normalised_name)
    }
    # An abbreviation that matches one of the 66 books takes precedence over other matches.
    matches = {number for number in matches if number <= BOOK_NUMBERS["REV"]} or matches
    return matches.pop() if len(matches) == 1 else None
