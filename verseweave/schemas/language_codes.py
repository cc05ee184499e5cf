"""Which language codes name the same language."""

import re

from verseweave.schemas.names import UNDETERMINED

# ISO 639-3 macrolanguages, each with the member that its code usually means.
# The other members, such as Congo Swahili (`swc`), are separate languages and useful sources.
_MAIN_MEMBER_PAIRS = """
    aka:twi ara:arb aym:ayr aze:azj bal:bcc bik:bcl bnc:lbk bua:bxr chm:mhr cre:cwd den:xsl din:dik
    doi:dgo est:ekk fas:pes ful:fuc gba:gya grb:gbo grn:gug hai:hdn iku:ike ipk:esk kau:knc kln:spy
    kok:gom kom:kpv kon:kng kpe:xpe kur:kmr lah:pnb lav:lvs luy:bxk man:emk mlg:plt mon:khk msa:zsm
    mwr:dhd nep:npi nor:nob oji:ojg ori:ory orm:gaz pus:pbu que:quz rom:rmy sqi:als srd:src swa:swh
    syr:cld tmh:taq uzb:uzn yid:ydd zap:zai zha:zyb zho:cmn zza:diq
"""
# Filipino and Malay each have a second code, which is not that of a macrolanguage.
_CANONICAL_CODES = dict(pair.split(":") for pair in _MAIN_MEMBER_PAIRS.split()) | {
    "fil": "tgl",
    "zlm": "zsm",
}
_CODE_WITH_SUBTAGS = re.compile(r"([a-z]{2,3})(?:[-_][a-z]{4})?(?:[-_][a-z]{2})?")


def canonicalise_language(code: str) -> str:
    """Return `code` without script and region subtags, and a macrolanguage's as its main member."""
    language = match[1] if (match := _CODE_WITH_SUBTAGS.fullmatch(code)) else code
    return _CANONICAL_CODES.get(language, language)


def is_same_language(first_code: str, second_code: str) -> bool:
    """Return whether both codes name one language. `und` matches no code, not even itself."""
    return canonicalise_language(first_code) == canonicalise_language(second_code) != UNDETERMINED


def format_language_tag(code: str) -> str:
    """Return the BCP 47 tag of the ISO 639-3 `code`: its two-letter code, if it has one."""
    from iso639 import Lang, is_language

    return (Lang(code).pt1 or code) if is_language(code, "pt3") else code
