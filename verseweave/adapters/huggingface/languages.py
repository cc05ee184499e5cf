"""Mapping ISO 639-3 codes to a model's language tokens."""

import re
from collections.abc import Collection

from verseweave.adapters.engine import require_modules

# NLLB-200's languages by script (NLLB Team 2022). Some have two scripts.
_NLLB_BY_SCRIPT = {
    "Latn": (
        "ace afr aka als ast ayr azj bam ban bem bjn bos bug cat ceb ces cjk crh cym dan "
        "deu dik dyu eng epo est eus ewe fao fij fin fon fra fur fuv gaz gla gle glg grn "
        "hat hau hrv hun ibo ilo ind isl ita jav kab kac kam kbp kea kik kin kmb kmr knc "
        "kon lij lim lin lit lmo ltg ltz lua lug luo lus lvs min mlt mos mri nld nno nob "
        "nso nus nya oci pag pap plt pol por quy ron run sag scn slk slv smo sna som sot "
        "spa srd ssw sun swe swh szl taq tgl tpi tsn tso tuk tum tur twi umb uzn vec vie "
        "war wol xho yor zsm zul"
    ),
    "Arab": ("ace acm acq aeb ajp apc arb ars ary arz azb bjn ckb kas knc pbt pes prs snd uig urd"),
    "Armn": "hye",
    "Beng": "asm ben mni sat",
    "Cyrl": "bak bel bul kaz khk kir mkd rus srp tat tgk ukr",
    "Deva": "awa bho hin hne kas mag mai mar npi san",
    "Ethi": "amh tir",
    "Geor": "kat",
    "Grek": "ell",
    "Gujr": "guj",
    "Guru": "pan",
    "Hang": "kor",
    "Hans": "zho",
    "Hant": "yue zho",
    "Hebr": "heb ydd",
    "Jpan": "jpn",
    "Khmr": "khm",
    "Knda": "kan",
    "Laoo": "lao",
    "Mlym": "mal",
    "Mymr": "mya shn",
    "Orya": "ory",
    "Sinh": "sin",
    "Taml": "tam",
    "Telu": "tel",
    "Tfng": "taq tzm",
    "Thai": "tha",
    "Tibt": "bod dzo",
}
NLLB_CODES = [
    f"{code}_{script}" for script, codes in _NLLB_BY_SCRIPT.items() for code in codes.split()
]
# NLLB lists some macrolanguages by their main member, and some members by their macrolanguage.
_ALIAS_PAIRS = """
    ara:arb aym:ayr aze:azj cmn:zho din:dik ekk:est fas:pes fil:tgl ful:fuv gug:grn
    kau:knc kng:kon kur:kmr lav:lvs mlg:plt mon:khk msa:zsm nep:npi nor:nob ori:ory
    orm:gaz pus:pbt que:quy sqi:als swa:swh tmh:taq uzb:uzn yid:ydd zlm:zsm
"""
_NLLB_ALIASES = dict(pair.split(":") for pair in _ALIAS_PAIRS.split())
_THREE_LETTER_TOKEN = re.compile(r"[a-z]{3}_[A-Z][a-z]{3}")
_TWO_LETTER_TOKEN = re.compile(r"__[a-z]{2,3}__|[a-z]{2}_[A-Z]{2}")


def find_nllb_code(language: str, codes: Collection[str] = NLLB_CODES) -> str | None:
    """Return a code such as `zho_Hant` for `cmn-hant`. A script not in `codes` is ignored."""
    iso_code, *subtags = re.split("[-_]", language.lower())
    return min(
        (code for code in codes if code[:4] in (f"{iso_code}_", f"{_NLLB_ALIASES.get(iso_code)}_")),
        key=lambda code: (code[4:].lower() not in subtags, code[4:] != "Latn", code),
        default=None,
    )


def select_language_tokens(special_tokens: Collection[str]) -> list[str]:
    """Return the language codes of NLLB (`deu_Latn`), M2M100 (`__de__`) or mBART (`de_DE`)."""
    return sorted(
        token
        for token in special_tokens
        if _THREE_LETTER_TOKEN.fullmatch(token) or _TWO_LETTER_TOKEN.fullmatch(token)
    )


def find_language_token(language: str, language_tokens: Collection[str]) -> str | None:
    """Return the one of a model's `language_tokens` that denotes `language`."""
    if not any(map(_TWO_LETTER_TOKEN.fullmatch, language_tokens)):
        return find_nllb_code(language, language_tokens)
    require_modules(["iso639"])
    from iso639 import Lang, is_language

    codes = [iso_code := re.split("[-_]", language.lower())[0]]
    if is_language(iso_code):
        codes += [entry.pt1 for entry in (Lang(iso_code), Lang(iso_code).macro()) if entry]
    tokens_by_code = {token.strip("_").partition("_")[0]: token for token in language_tokens}
    return next((tokens_by_code[code] for code in codes if code in tokens_by_code), None)
