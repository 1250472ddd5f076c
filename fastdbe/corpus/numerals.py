"""Which words of a vocabulary are numbers, in digits or spelt out."""

import re
from collections.abc import Sequence

import numpy as np

_DIGITS = r"[$€£#]?\d[\d.,:/'’–-]*(%|[^\W\d]{1,2}|[eè]me|-[^\W\d]{1,2})?"
# For each language: the parts of a number, what may join them, and the endings.
_LANGUAGES = {
    "en": (
        "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand|"
        "(thir|four|fif|six|seven|eigh|nine)teen|(twen|thir|for|fif|six|seven|eigh|nine)t(y|ie(?=th))|"
        "(m|b|tr)illion|first|second|third|(fif|eigh|nin|twelf)(?=th)",
        "[- ](and[- ])?",
        "(ths?)?",
    ),
    "fr": (
        "zéro|(?<=[-])une?|un(?=ième)|deux|trois|quatre?|cinqu?|six|sept|huit|neu[fv]|dix|"
        "(on|dou|trei|quator|quin|sei)ze?|vingts?|(tre|quara|cinqua|soixa)nte?|cents?|mille?|"
        "milli(on|ard)s?|premi(er|ère)s?",
        "[- ](et[- ])?",
        "(ièmes?)?",
    ),
    "de": (
        "null|eins|ein(?=und|hundert|tausend)|zwei|drei|vier|fünf|sechs|sieben|acht(?!e[nt]?$)|neun|"
        "zehn|elf|zwölf|(sech|sieb)zehn|(zwan|vier|fünf|sech|sieb|ach|acht|neun)zig|drei(ß|ss)ig|"
        "hundert|tausend|million(en)?|milliarden?|(ers|drit|sieb)(?=te)",
        "(und)?",
        "(s?te[mnrs]?)?",
    ),
    "es": (
        "cero|dos|tres|cuatro|cinco|seis|siete|ocho|nueve|diez|once|doce|trece|catorce|quince|"
        "(dieci|veinti)(uno|dós|trés|cuatro|cinco|séis|siete|ocho|nueve)|veinte|treinta|"
        "(cuar|cincu|ses|set|och|nov)enta|cien(to)?|(dos|tres|cuatro|seis|sete|ocho|nove)cient[oa]s|"
        "quinient[oa]s|mil|mill(ón|ones)|(primer|tercer)[oa]?|"
        "(segund|quint|sext|séptim|octav|noven|décim)[oa]",
        " y ",
        "",
    ),
    "pt": (
        "zero|dois|duas|três|quatro|cinco|seis|sete|oito|nove|dez|onze|doze|treze|(ca|qua)torze|"
        "quinze|dez[ae](s?seis|s?sete|nove)|dezoito|vinte|trinta|(quar|cinqu|sess|set|oit|nov)enta|"
        "cem|cento|(duz|trez|quinh)ent[oa]s|mil|milh(ão|ões)|(primeir|terceir|sétim|oitav|décim)[oa]",
        " e ",
        "",
    ),
    "it": (
        "zero|due|tr[eé]|quattro|cinque|sette|otto|nove|dieci|(un|do|tre|quattor|quin|se)dici|"
        "dicia(ssette|nnove)|diciotto|venti|vent(uno|otto)|trenta|cento|mille|mila|milion[ei]|"
        "(quar|cinqu|sess|sett|ott|nov)anta|miliard[oi]|(prim|terz|quart|quint|sest|ottav|decim)o",
        "",
        "",
    ),
    "nl": (
        "nul|één|een(?=en)|twee|drie|vier|vijf|zes|zeven|acht|negen|tien|elf|twaalf|(der|veer)tien|"
        "(twin|der|veer|vijf|zes|zeven|tach|negen)tig|honderd|duizend|milj(oen|ard)|eerste|derde",
        "([eë]n)?",
        "(de|ste)?",
    ),
    "sv": (
        "noll|två|tre|fyra|fem|sex|sju|åtta|nio|tio|elva|tolv|(tret|fjor|fem|sex|sjut|ar|nit)ton|"
        "tjugo|(tret|fyr|fem|sex|sjut|åt|nit)tio|hundra|tusen|milj(on|ard)(er)?|första|tredje|fjärde",
        "",
        "(n?de|te)?",
    ),
    "ru": (
        "н[оу]ль|дв(а|е|ух|ум|умя)|(три|тр[её][хм]я?)|четыр(е|[её][хм]|ьмя)|сорока?|девяност[оа]|"
        "ст[оа]|(пят|шест|сем|вос[еь]м|девят|десят|\\w+дцат)(ь|и|ью)|(пят|шест|сем|восем)ьдесят|"
        "двести|(три|четыре)ста|(пят|шест|сем|восем|девят)ьсот|тысяч[аиуе]?|милли(он|ард)(а|ов)?|"
        "(перв|втор|четв[её]рт|пят|шест|седьм|восьм|девят|десят|\\w+дцат)(ы[йхем]|ая|о[ейм]|ого|ую)|"
        "трет(ий|ь[яею]|ьего|ьей|ьем)",
        " ",
        "",
    ),
    "la": (
        "unus|duo|tres|quatt?uor|quinque|sex|septem|octo|no[uv]em|decem|\\w+decim|[uv]iginti|"
        "\\w+ginta|centum|\\w+[cg]enti|mille|(prim|secund|terti|quart|quint|sext|septim|decim)us",
        " ",
        "",
    ),
}
_COMMON = 3_000  # the words that tell the language
_LONGEST = 40


def find_numbers(words: Sequence[str]) -> tuple[np.ndarray, str]:
    """A mask of the numbers among words in order of frequency, and their language.

    Only the language with the most numerals counts, so that English *once* is none.

    >>> find_numbers(["once", "two", "twenty-first", "ninth", "3.5", "1990s", "tent"])[0].tolist()
    [False, True, True, True, True, True, False]
    """
    patterns = {
        language: re.compile(f"({part})({join}({part}))*{ending}", re.IGNORECASE)
        for language, (part, join, ending) in _LANGUAGES.items()
    }
    short = [word if len(word) <= _LONGEST else "" for word in words]
    language = max(
        patterns, key=lambda k: sum(map(bool, map(patterns[k].fullmatch, short[:_COMMON])))
    )
    either = re.compile(f"{_DIGITS}|{patterns[language].pattern}", re.IGNORECASE)
    return np.fromiter(map(bool, map(either.fullmatch, short)), bool, len(short)), language
