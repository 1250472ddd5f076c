"""Whether `axis` finds the direction that its poles mean, and refuses poles that have none.

python -m benchmarks.axis_poles [CORPUS...]

Each axis has two poles, and further words that belong at each end. All are model-labelled. The
method was chosen on the axes of CHOSEN_ON, and the others were written afterwards.
"""

import logging
import sys

import numpy as np
import pandas as pd

import fastdbe
from benchmarks.change_corpora import fit, forums, journal, latin, speeches, tweets
from benchmarks.data import DATA


def assembly() -> fastdbe.Corpus:
    source = DATA / "french_assembly_2013" / "speeches.parquet"
    return fastdbe.Corpus.build(source, period="week", author="speaker", progress=False)


CORPORA = {
    "forums": forums,
    "tweets": tweets,
    "journal": journal,
    "speeches": speeches,
}
CORPORA |= {"latin": lambda: latin(sentences=True), "assembly": assembly}
GENDER = """she woman girl mother daughter | he man boy father son
    | wife sister her mom herself lady | husband brother his dad himself guy"""
CHOSEN_ON = {
    ("forums", "gender"): GENDER,
    ("tweets", "gender"): GENDER,
    ("forums", "valence"): """good great happy love wonderful | bad terrible sad hate awful
        | amazing beautiful awesome nice excellent | horrible worst angry disgusting stupid""",
    ("forums", "church, state"): """god church bible faith pray
        | government election vote senate president | jesus christian religion | obama congress""",
    ("journal", "steam, electricity"): """dampf kessel dampfmaschine kolben cylinder
        | elektricität strom batterie dynamomaschine elektromotor
        | dampfkessel feuerung ventil locomotive kohle | elektrode draht magnet widerstand""",
    # The first pole is masculine and the second feminine. The further words are the reverse.
    ("journal", "the same, by gender"): """dampf kessel kolben cylinder schieber
        | elektricität batterie dynamomaschine spule elektrode
        | dampfmaschine feuerung locomotive kurbel expansion | strom draht magnet elektromagnet""",
    ("speeches", "home, abroad"): """jobs families schools workers business
        | nations allies peace war world | children education wages | soviet treaty europe""",
}
OTHERS = {
    ("forums", "money, fitness"): """money debt loan bank salary | gym weight muscle workout squat
        | mortgage savings income credit | cardio lifting protein bench""",
    ("forums", "kin by gender"): """mom sister girlfriend aunt | dad brother boyfriend uncle
        | she her mother woman | he his father man""",
    ("forums", "games, love"): """game player level | relationship date boyfriend
        | quest boss players | girlfriend marriage dating""",
    ("tweets", "climate, schools"): """climate emissions pollution carbon
        | students teachers school college | fossil solar epa | classroom tuition education""",
    ("tweets", "rich, poor"): """billionaires wealthy rich corporations
        | poverty homeless hungry low-income | millionaires ceos wealthiest
        | hunger homelessness""",
    ("journal", "cloth, metal"): """wolle seide baumwolle faser | stahl guß ofen hammer
        | faden stoff webstuhl flachs | schlacke legirung bronze walze""",
    ("journal", "light, drink"): """licht glas bild auge | wein zucker essig alkohol
        | linse spiegel lampe strahl | bier hefe würze malz""",
    ("speeches", "land, sea"): """farmers crops agriculture soil | vessels ships ports seamen
        | farm wheat acres | fleet steamers harbors""",
    ("latin", "war, worship"): """bellum miles hostis exercitus | ecclesia oratio fides anima
        | legio castra pugna acies | gratia spiritus peccatum episcopus""",
    ("latin", "sea, law"): """mare navis unda ventus | lex iudex testis crimen
        | portus litus fluctus | reus poena iudicium""",
    ("assembly", "family, procedure"): """enfant père mère parents
        | amendement séance scrutin règlement | filiation adoption famille | vote article rappel""",
}


def judge(model: fastdbe.Model, axis: str) -> dict[str, object]:
    """How many pole words keep to their side when left out, and how many further words do."""
    lists = (
        [word for word in part.split() if model.find_word(word) >= 0] for part in axis.split("|")
    )
    low, high, lower, higher = lists
    try:
        table = model.axis(lower + higher, low, high).dropna(subset="position")
    except fastdbe.InputError:
        return {"refused": 1}
    sums = (table["position"] * table["count"]).groupby(table["word"], sort=False).sum()
    wrong = sums.index[(sums > 0) != sums.index.isin(higher)]
    kept = sum((at > 0) == (word in high) for word, at in table.attrs["left_out"].items())
    figures = {"poles": len(low + high), "kept": kept, "further": len(sums)}
    return {"refused": 0, **figures, "right": len(sums) - len(wrong), "wrong": " ".join(wrong)}


def arbitrary(model: fastdbe.Model, size: int, draws: int = 10) -> int:
    """How many of some pairs of poles, drawn from the frequent words, are refused."""
    rng, refused = np.random.default_rng(size), 0
    for _ in range(draws):
        words = rng.choice(model.words[50:3000], 2 * size, replace=False).tolist()
        refused += judge(
            model, "|".join(map(" ".join, [words[:size], words[size:], words[:1], []]))
        )["refused"]
    return refused


def main(models: dict[str, fastdbe.Model]) -> None:
    logging.disable(logging.WARNING)
    for axes in (CHOSEN_ON, OTHERS):
        rows = {key: judge(models[key[0]], axis) for key, axis in axes.items() if key[0] in models}
        table = pd.DataFrame.from_dict(rows, orient="index")
        print(table.to_string(), table.sum(numeric_only=True).to_dict(), sep="\n")
    for size in (3, 5, 8):
        refused = sum(arbitrary(model, size) for model in models.values())
        print(f"arbitrary poles of {size} words: {refused} of {10 * len(models)} refused")


if __name__ == "__main__":
    main({name: fit(CORPORA[name]()) for name in sys.argv[1:] or CORPORA})
