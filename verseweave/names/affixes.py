"""The affixes of one edition's names, learned from the names that have several forms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

_MIN_RULE_NAME_COUNT = 2
# A rule derives unattested forms only if this share of the forms that end in its affix confirm it,
# or this many names. A few spelling variants, such as Spanish Abías and Abía, do not make an affix.
_MIN_CONFIRMED_RATIO, _SUFFICIENT_NAME_COUNT = 0.12, 80
_MAX_REPLACEMENT_LENGTH = 3
_CONTEXT_PSEUDO_COUNT = 20.0


class AffixRule(NamedTuple):
    """Replaces an inflected form's `affix` by the citation form's `replacement`."""

    affix: str
    replacement: str


IDENTITY_RULE = AffixRule("", "")


class Inflection(NamedTuple):
    """One attested form of a name, in lower case."""

    citation_form: str
    form: str
    weight: float
    """The fraction of the name's verses that have this form."""
    is_citation_attested: bool


class Analysis(NamedTuple):
    """A citation form, with the lengths of the prefix and suffix that its inflected form loses."""

    citation_form: str
    prefix_length: int
    suffix_length: int
    prefix_replacement: str
    log_probability: float
    is_reliable: bool


def _find_suffix_rule(citation_form: str, form: str) -> AffixRule | None:
    """Return the rule that turns `form` into `citation_form`, or None if they share no stem."""
    stem_length = min(len(citation_form), len(form))
    while citation_form[:stem_length] != form[:stem_length]:
        stem_length -= 1
    if len(citation_form) - stem_length > min(_MAX_REPLACEMENT_LENGTH, stem_length - 1):
        return None
    return AffixRule(form[stem_length:], citation_form[stem_length:])


@dataclass
class _SuffixTable:
    """Counts of suffix rules. A table of prefix rules holds reversed strings."""

    name_counts: Counter[AffixRule] = field(default_factory=Counter)
    """The number of names that are attested both before and after each rule."""
    weights: defaultdict[tuple[AffixRule | None, str], float] = field(
        default_factory=lambda: defaultdict(float)
    )
    """By rule (None: any) and the citation form's last letter ("": any)."""
    rules_by_affix: dict[str, list[AffixRule]] = field(default_factory=dict)
    reliable_rules: set[AffixRule] = field(default_factory=lambda: {IDENTITY_RULE})
    max_affix_length: int = 0
    log_probabilities: dict[tuple[AffixRule, str], float] = field(default_factory=dict)

    def add_rule(self, rule: AffixRule, last_letter: str, inflection: Inflection) -> None:
        self.name_counts[rule] += inflection.is_citation_attested
        for key in ((rule, last_letter), (rule, ""), (None, last_letter), (None, "")):
            self.weights[key] += inflection.weight

    def index_productive_rules(self, attested_text: str) -> None:
        """Keep the rules that several names attest, in the direction that more names attest."""
        for rule, name_count in self.name_counts.items():
            reverse_count = self.name_counts[AffixRule(rule.replacement, rule.affix)]
            if rule.affix and name_count >= _MIN_RULE_NAME_COUNT and name_count > reverse_count:
                self.rules_by_affix.setdefault(rule.affix, []).append(rule)
                form_count = attested_text.count(f"{rule.affix}\n")
                if name_count >= min(_MIN_CONFIRMED_RATIO * form_count, _SUFFICIENT_NAME_COUNT):
                    self.reliable_rules.add(rule)
        self.max_affix_length = max(map(len, self.rules_by_affix), default=0)

    def apply_rules(self, form: str) -> list[tuple[str, AffixRule, float]]:
        """Return each result, its rule and log P(rule | result), starting with `form` itself."""
        results = [(form, IDENTITY_RULE, self._get_log_probability(IDENTITY_RULE, form[-1]))]
        for stem_length in range(max(len(form) - self.max_affix_length, 1), len(form)):
            for rule in self.rules_by_affix.get(form[stem_length:], ()):
                result = form[:stem_length] + rule.replacement
                results.append((result, rule, self._get_log_probability(rule, result[-1])))
        return results

    def _get_log_probability(self, rule: AffixRule, last_letter: str) -> float:
        if (key := (rule, last_letter)) not in self.log_probabilities:
            self.log_probabilities[key] = self._compute_log_probability(rule, last_letter)
        return self.log_probabilities[key]

    def _compute_log_probability(self, rule: AffixRule, last_letter: str) -> float:
        weights = self.weights
        prior = (weights[rule, ""] + (rule == IDENTITY_RULE)) / (weights[None, ""] + 1)
        return log(
            (weights[rule, last_letter] + _CONTEXT_PSEUDO_COUNT * prior)
            / (weights[None, last_letter] + _CONTEXT_PSEUDO_COUNT)
        )


class AffixModel:
    """P(form | citation form), as one prefix rule and one suffix rule that are independent."""

    def __init__(self, inflections: Iterable[Inflection], attested_text: str) -> None:
        """`attested_text` has all attested forms, with a newline before and after each."""
        self._prefixes, self._suffixes = _SuffixTable(), _SuffixTable()
        for inflection in inflections:
            citation_form, form = inflection.citation_form, inflection.form
            prefix, stem, suffix = form.partition(citation_form)
            prefix_rule: AffixRule | None = IDENTITY_RULE
            suffix_rule: AffixRule | None = IDENTITY_RULE
            if stem:
                prefix_rule, suffix_rule = AffixRule(prefix[::-1], ""), AffixRule(suffix, "")
            elif citation_form[0] == form[0]:
                suffix_rule = _find_suffix_rule(citation_form, form)
            else:
                prefix_rule = _find_suffix_rule(citation_form[::-1], form[::-1])
            if prefix_rule and suffix_rule:
                self._prefixes.add_rule(prefix_rule, citation_form[0], inflection)
                self._suffixes.add_rule(suffix_rule, citation_form[-1], inflection)
        self._prefixes.index_productive_rules(attested_text[::-1])
        self._suffixes.index_productive_rules(attested_text)

    def analyse_form(self, form: str, min_log_probability: float) -> Iterator[Analysis]:
        """Yield every citation form of which the lower-case `form` is a probable inflection."""
        for reversed_form, prefix_rule, prefix_score in self._prefixes.apply_rules(form[::-1]):
            prefix_length, replacement = len(prefix_rule.affix), prefix_rule.replacement[::-1]
            for citation_form, suffix_rule, suffix_score in self._suffixes.apply_rules(
                reversed_form[::-1]
            ):
                suffix_length, score = len(suffix_rule.affix), prefix_score + suffix_score
                if score > min_log_probability and prefix_length + suffix_length < len(form):
                    is_reliable = (
                        prefix_rule in self._prefixes.reliable_rules
                        and suffix_rule in self._suffixes.reliable_rules
                    )
                    yield Analysis(
                        citation_form, prefix_length, suffix_length, replacement, score, is_reliable
                    )
