"""The role of each USFM (Unified Standard Format Markers) marker. USX and USJ share the names."""

import re
from enum import Enum, auto
from functools import lru_cache


class Role(Enum):
    BOOK = auto()
    CHAPTER = auto()
    VERSE = auto()
    BODY = auto()
    """A paragraph, poetry line, list item or table row: its text is the verse's."""
    PSALM_TITLE = auto()
    HEADING = auto()
    """A paragraph that is structure, and whose text is in no verse."""
    FRONT = auto()
    """A paragraph of identification, introduction or remark."""
    CELL = auto()
    CHARACTER = auto()
    """A span or a milestone inside the verse's text."""
    NOTE = auto()
    NOTE_PART = auto()
    """A span that belongs inside a note."""
    SIDEBAR = auto()
    ASIDE = auto()
    """A span that is not the verse's text, such as a figure or a printed verse number."""
    UNKNOWN = auto()


PARAGRAPH_ROLES = frozenset({Role.BODY, Role.PSALM_TITLE, Role.HEADING, Role.FRONT})

# Paratext's books for extra material, such as a lectionary or hymns.
EXTRA_BOOKS = frozenset({"XXA", "XXB", "XXC", "XXD", "XXE", "XXF", "XXG"})
# `EXTRA_BOOKS` and the front and back matter. A verse marker in these books is not Scripture.
PERIPHERAL_BOOKS = EXTRA_BOOKS | {"FRT", "BAK", "OTH", "INT", "CNC", "GLO", "TDX", "NDX"}

# Spans whose attribute may have no name, as in `\w word|lemma\w*`. In others a bar is punctuation.
DEFAULT_ATTRIBUTE_MARKERS = frozenset(
    {"w", "wg", "wh", "wa", "wl", "rb", "jmp", "ref", "k", "tl", "ta"}
)

# Markers without their level suffix: `q` represents `q1`, `q2` and so on.
_MARKERS_BY_ROLE = {
    Role.BOOK: "id",
    Role.CHAPTER: "c",
    Role.VERSE: "v",
    Role.BODY: "p m po pr cls pmo pm pmc pmr pi mi nb pc ph phi ps psi b q qr qc qm qd "
    "lh li lf lim tr",
    Role.PSALM_TITLE: "d",
    Role.HEADING: "mt mte ms mr s sr r sp sd qa cl cd lit",
    Role.FRONT: "usfm ide sts rem restore h toc toca cp periph imt imte is ip ipi ipc im imi ipq "
    "imq ipr iq ib ili iot io iex ie",
    Role.CELL: "th thr thc tc tcr tcc",
    Role.CHARACTER: "add addpn bk dc k nd ord pn png qac qs qt sig sls tl wj em bd it bdit no sc "
    "sup w wg wh wa wl wr rb jmp ref ta ndx lik liv litl ior iqt pb ts",
    Role.NOTE: "f fe ef efe x ex",
    Role.NOTE_PART: "fr ft fq fqa fk fl fw fp fv fdc fs xo xk xq xta xop xot xnt xdc",
    Role.SIDEBAR: "esb",
    Role.ASIDE: "fig fm rq va vp ca cat pro xt",
}
_ROLE_BY_MARKER = {name: role for role, names in _MARKERS_BY_ROLE.items() for name in names.split()}
# unfoldingWord's chunk marker resembles a heading, but verse text may follow it.
_ROLE_BY_MARKER["s5"] = Role.BODY
_LEVEL_SUFFIX = re.compile(r"\d{1,2}(-\d{1,2})?$")


@lru_cache(maxsize=1024)
def classify_marker(marker: str) -> Role:
    """Classify a marker, given without its backslash, plus sign or asterisk."""
    if marker.endswith(("-s", "-e")):
        return Role.CHARACTER
    name = marker.lower()
    return _ROLE_BY_MARKER.get(name) or _ROLE_BY_MARKER.get(
        _LEVEL_SUFFIX.sub("", name), Role.UNKNOWN
    )
