"""An invented health leaflet in four languages, and a checker of the literals in its drafts.

The checker shares no code with the product: it knows the strings that the generator filled in.
"""

import csv
import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

LANGUAGES = ("eng", "spa", "fra", "por")
SOURCES = ["eng-leaflet", "spa-leaflet", "fra-leaflet"]
TARGET = "por-leaflet"

# A slot is <kind> or <kind2>. Portuguese reverses the order of the slots in two sentences.
SEED_TEMPLATES = [
    (
        "Take <count> tablets every <count2> hours.",
        "Tome <count> comprimidos cada <count2> horas.",
        "Prenez <count> comprimés toutes les <count2> heures.",
        "A cada <count2> horas, tome <count> comprimidos.",
    ),
    (
        "Do not give more than <dose> to a child.",
        "No dé más de <dose> a un niño.",
        "Ne donnez pas plus de <dose> à un enfant.",
        "Não dê mais de <dose> a uma criança.",
    ),
    (
        "Mix <dose> with <dose2> of clean water.",
        "Mezcle <dose> con <dose2> de agua limpia.",
        "Mélangez <dose> avec <dose2> d'eau propre.",
        "Em <dose2> de água limpa, misture <dose>.",
    ),
    (
        "If the fever lasts <count> days, go to the clinic.",
        "Si la fiebre dura <count> días, vaya a la clínica.",
        "Si la fièvre dure <count> jours, allez à la clinique.",
        "Se a febre durar <count> dias, vá à clínica.",
    ),
    (
        "For advice, call <phone> or visit <address>.",
        "Para consejos, llame al <phone> o visite <address>.",
        "Pour un conseil, appelez le <phone> ou visitez <address>.",
        "Para conselhos, ligue para <phone> ou visite <address>.",
    ),
    (
        "Wash your hands with clean water.",
        "Lávese las manos con agua limpia.",
        "Lavez vos mains avec de l'eau propre.",
        "Lave as mãos com água limpa.",
    ),
]
UNSEEN_TEMPLATES = [
    (
        "Dear <placeholder>, the clinic opens at <time>.",
        "Estimado <placeholder>, la clínica abre a las <time>.",
        "Cher <placeholder>, la clinique ouvre à <time>.",
        "Caro <placeholder>, a clínica abre às <time>.",
    ),
    (
        "Keep it below <temperature> and <percentage> humidity for <count> days.",
        "Guárdelo a menos de <temperature> y <percentage> de humedad por <count> días.",
        "Gardez-le sous <temperature> et <percentage> d'humidité pendant <count> jours.",
        "Guarde abaixo de <temperature> e <percentage> de umidade por <count> dias.",
    ),
    (
        "Do not give more tablets to a child.",
        "No dé más comprimidos a un niño.",
        "Ne donnez pas plus de comprimés à un enfant.",
        "Não dê mais comprimidos a uma criança.",
    ),
]
_SLOT = re.compile(r"<([a-z]+)\d?>")
_SEPARATORS = {"eng": ".,", "spa": ",.", "fra": ", ", "por": ",."}
_UNEXPECTED_LITERAL = re.compile(
    r"[\d%{}@/°½]|www|http|\b(?:mg|ml|mcg|g|org)\b|[\U00012400-\U0001246f]|__"
)


@dataclass(frozen=True)
class Segment:
    texts: dict[str, str]
    literals: list[str]
    """The literals as Portuguese writes them."""


def _generate_number(rng, is_seed):
    """Return a number with "." before its decimals and "," between its digit groups."""
    if is_seed:
        return str(rng.randint(2, 12))
    return rng.choice(
        [
            str(rng.randint(13, 999)),
            f"{rng.randint(0, 40)}.{rng.choice(['5', '25', '75', '125'])}",
            f"{rng.randint(1, 90)},{rng.choice(['000', '250', '500'])}",
            f"{rng.randint(13, 20)}-{rng.randint(21, 40)}",
            f"{rng.randint(1, 3)}/4",
        ]
    )


def _generate_literal(rng, kind, is_seed):
    """Return the literal's text in each language."""
    if kind in ("count", "dose", "temperature", "percentage"):
        units = {
            "count": [""],
            "dose": [" mg"] if is_seed else [" mg", " ml", " mcg", " g", " mg/kg"],
            "temperature": ["°C", " °F"],
            "percentage": ["%"],
        }
        number, unit = _generate_number(rng, is_seed), rng.choice(units[kind])
        return {
            language: number.translate(str.maketrans(".,", separators)) + unit
            for language, separators in _SEPARATORS.items()
        }
    digits, name = rng.randint(1000, 9999), "".join(rng.choices("bcdkqwxyz", k=6))
    choices = {
        "phone": [f"0800-{digits}-12", f"+44 20 {digits} 0958", f"(555) 010-{digits}"],
        "address": [f"www.{name}.org", f"https://{name}.example/Dose?id={digits}", f"{name}@a.org"],
        "placeholder": ["%s", "%1$s", f"{{{name}}}", f"%({name})s"],
        "time": [f"{rng.randint(6, 18)}:{rng.choice(['00', '15', '45'])}"],
    }[kind]
    return dict.fromkeys(LANGUAGES, choices[0] if is_seed else rng.choice(choices))


def generate_segments(count, is_seed, random_seed=0):
    """The seed has only small integers, one unit, and one form of URL and telephone number."""
    rng, segments = random.Random(f"{random_seed} {is_seed}"), []
    templates = SEED_TEMPLATES if is_seed else SEED_TEMPLATES + UNSEEN_TEMPLATES
    for index in range(count):
        texts = dict(zip(LANGUAGES, templates[index % len(templates)], strict=True))
        literals = []
        for slot in _SLOT.finditer(texts["por"]):
            forms = _generate_literal(rng, slot[1], is_seed)
            literals.append(forms["por"])
            texts = {code: text.replace(slot[0], forms[code]) for code, text in texts.items()}
        segments.append(Segment(texts, literals))
    return segments


def ingest_leaflet(corpus, directory, seed_count, test_count, random_seed=0):
    """Store a leaflet whose Portuguese has only the seed, and return the other segments by id."""
    seed = generate_segments(seed_count, True, random_seed)
    test = generate_segments(test_count, False, random_seed)
    rows = [[f"s{index}", *segment.texts.values()] for index, segment in enumerate(seed + test)]
    for row in rows[seed_count:]:
        row[-1] = ""
    path = Path(directory, "leaflet.csv")
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["id", *LANGUAGES], *rows])
    corpus.ingest(path, collection="leaflet")
    return {row[0]: segment for row, segment in zip(rows[seed_count:], test, strict=True)}


def count_errors(text, segment):
    """Count the segment's literals that `text` lacks, and whether it has any other."""
    errors = Counter()
    for literal in sorted(segment.literals, key=len, reverse=True):
        # A thousand may be 1.000 or 1000.
        pattern = re.sub(r"(?<=\d)\\\.(?=\d{3})", r"\\.?", re.escape(literal))
        bounded_pattern = rf"(?<![\w/-])(?<!\d[.,:]){pattern}(?![\w/-]|[.,:]\d| \d{{3}}\b)"
        text, match_count = re.subn(bounded_pattern, "_", text, count=1)
        errors["missing"] += 1 - match_count
    errors["invented"] += bool(_UNEXPECTED_LITERAL.search(text))
    return +errors


def find_errors(hypotheses, segments):
    """Return the text of each hypothesis with wrong literals. Every segment must have one."""
    texts = {hypothesis.ref: hypothesis.text for hypothesis in hypotheses}
    return {
        ref: texts.get(ref)
        for ref, segment in segments.items()
        if ref not in texts or count_errors(texts[ref], segment)
    }
