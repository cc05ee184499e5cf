"""Words and abbreviations that look like language codes at the start of a name.

Nearly half of all three-letter strings are ISO 639-3 codes, so being registered proves little:
`new` is Newari and `kjv` is Kaikavian. A missed code costs a `--language` option, while a wrong
one silently changes ranking, tags and the leak guard.
"""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Never codes: the commonest labels of files and columns, and abbreviations of Bibles.
NOT_CODES = _parse_words(
    """all and new old our the bak doc hyp out raw ref src tmp txt dev
    nt ot bt lxx akj asv bbe bhs bsb cev csb cuv dhh drb drc erv esv gnb gnt irv jps kjv lsg
    lsv msg net niv njb nkj nlt nrs ntv nvi nwt rsv rv rva rvc rvr sbl tev tla udb ugn
    uhb ulb ult ust vul web wlc ylt"""
)
# Words that begin file names, in English, Spanish, French, Portuguese and German. They are codes
# only where a code is expected, as in a column's header.
COMMON_WORDS = _parse_words(
    """add aid alt any app are ask bad bag bar bed big bin bit box boy bug bus but buy can cap car
    cut dad dat day did dir dry due end era eye far fax few fix for fun get god gpt has her him his
    hot how its job key kid lab law leg let lib llm log lot low man map max may mid mix
    mod mom nab nas nmt not now num obs odd off one opt org own pay pdf per pre pro pub put red
    rev run saw say see set she six smt son sub sum tab tag ten tip too top try two
    use val ver via was way who why win wip yes yet you zip csv tsv xml sfm usx
    jan feb apr jun jul aug sep oct nov dec tue wed thu fri
    con del dos las ley los mis muy paz rey sal una uno voz des les mes mot nos par sur une vos
    com meu sem das dem den der die ein mit neu von
    am an as at be by do go hi id if in is me mr ms my no of on or so to up us we
    el la le lo mi mt se si su tu un"""
)
# Words and book codes that are also the codes of languages with translations in circulation. They
# are codes before a qualifier that names an edition, as in `mar-irv` and `dan-1871`.
AMBIGUOUS_CODES = _parse_words(
    """amo bel dan deu est heb lao mal mic rom sus tdx tob
    ben cop fin got hat kin mar men min mon pan pot que row san sat sin sun uma war"""
)
GENERIC_QUALIFIERS = _parse_words(
    """backup book chapter copy data draft edit edited export file final new notes old output
    review revised test text v verse verses version borrador copia titulo"""
)
