"""A comparison as plain text, and the words and numbers that the HTML page shares with it."""

import itertools
from collections.abc import Iterator, Sequence

from robustcheck._arguments import count, kept
from robustcheck._claims.missing import Missing
from robustcheck._formats.declarations import describe
from robustcheck._report import survey_text
from robustcheck._report.survey_text import Row, Shown, shown, wrapped
from robustcheck._survey.joint import Joint, best
from robustcheck._survey.results import Survey
from robustcheck._tasks.base import TASKS, member

NO_VERDICT = "A comparison measures, and gives no verdict."
MOST_DISPUTED = 10
_ABSENT = Shown("-")


def advice(joint: Joint) -> list[str]:
    """Return what the numbers say about which to choose."""
    if len(joint.ranking) < 2:
        return []
    first, *others = joint.ranking
    near, far = ([r.name for r in others if r.near_the_best == kind] for kind in (True, False))
    words = f"On your data, {first.name} has the least cross-validated robust loss."
    if near:
        words += f" The gap to {', '.join(near)} is within chance."
    if far:
        words += f" The gap to {', '.join(far)} is beyond chance."
    ranked = {rank.name for rank in joint.ranking}
    if unranked := [name for name in joint.names if name not in ranked]:
        words += f" Not ranked, for want of a loss on the same rows: {', '.join(unranked)}."
    return [words, "That loss says nothing of outliers yet to come. The attacks below try those."]


def remarks(joint: Joint) -> list[str]:
    """Return the sentences that qualify the surveys. One that they all share stands once."""
    each = [survey_text.remarks(survey) for survey in joint.surveys]
    common = [remark for remark in each[0] if all(remark in others for others in each)]
    named = zip(joint.names, each, strict=True)
    return common + [f"{name}: {one}" for name, own in named for one in own if one not in common]


def samples(joint: Joint) -> str:
    """Say what the attacks started from."""
    words = " or ".join(dict.fromkeys(survey.sample for survey in joint.surveys))
    return f"The attacks start from {words}, unless a table says otherwise."


def overview(joint: Joint) -> Iterator[Row]:
    """Yield each table, a curve by its headline alone, and then the claims that were tried."""
    for table in filter(survey_text.reached, joint.tables):
        lines = {line.label: line for line in table.lines if line.role == "subject"}
        yield Row(table.title)
        for tick in [table.headline] if table.positions else range(len(table.ticks)):
            label, winners = table.ticks[tick], best(table, tick)
            cells = {
                name: shown(line.cells[tick], table.unit)._replace(best=name in winners)
                for name, line in lines.items()
            }
            label = f"{table.axis}: {label}" if table.positions else label
            yield Row(label, [cells.get(name, _ABSENT) for name in joint.names])
    for heading, found in (("Symmetries", _symmetries), ("Claims that held", _held)):
        columns = [found(survey) for survey in joint.surveys]
        if labels := list(dict.fromkeys(itertools.chain(*columns))):
            yield Row(heading)
            for label in labels:
                yield Row(label, [Shown(column.get(label, "-")) for column in columns])


def _symmetries(survey: Survey) -> dict[str, str]:
    return {describe(trial.claim): trial.outcome for trial in survey.symmetries}


def _held(survey: Survey) -> dict[str, str]:
    """Return each claim's first argument, by the rest of it."""
    found = {}
    for claim in (trial.claim for trial in survey.trials if trial.outcome == "holds"):
        name = type(claim).__name__ + (" of labels" if getattr(claim, "where", "") == "y" else "")
        size = getattr(claim, "fraction", getattr(claim, "efficiency", None))
        words = claim.policy if isinstance(claim, Missing) else "holds"
        found[name] = words if size is None else f"{float(size):.0%}"
    return found


def disagreement(joint: Joint) -> tuple[str, list[str], list[Row]]:
    """Return a sentence, a header, and the rows on which the subjects disagree most."""
    names, rows = joint.disputed
    if not names:
        return "", [], []
    own = joint.fits[names[0]]
    words = member(TASKS[joint.surveys[0].task]._yardsticks.opinion).words
    sentence = f"They differ in the {words}" + (f" by over {own.gap:.3g}" if own.gap else "")
    sentence += f" on {len(rows):,} of {count(len(own.places), 'row')}."
    sentence += (
        f" Here are {MOST_DISPUTED}, the widest gaps first." if len(rows) > MOST_DISPUTED else ""
    )
    return (
        sentence,
        [*kept({"observed": own.labels}), *names],
        [
            Row(
                f"{own.unit} {row.place}" + (" (outlier)" if row.outlying else ""),
                [Shown(f"{x:.4g}") for x in (row.label, *row.opinions) if x is not None],
            )
            for row in rows[:MOST_DISPUTED]
        ],
    )


def comparison(surveys: Sequence[Survey]) -> str:
    """Render several surveys as tables, which continue below if they are too wide."""
    joint, lines = Joint(surveys), ["Comparison"]
    numbers = {name: f"[{number}]" for number, name in enumerate(joint.names, 1)}
    for number, survey in zip(numbers.values(), surveys, strict=True):
        lines += wrapped(f"{number} {survey.subject}", "  ")
    for paragraph in (*remarks(joint), " ".join(advice(joint))):
        lines += ["", *wrapped(paragraph)] if paragraph else []
    reading = f"{samples(joint)} {survey_text.INTERVALS} Under a value is the attack behind it."
    fits = survey_text.coefficients(joint.fits)
    for sentence, header, rows in (
        (f"{survey_text.FITS}. {survey_text.ROBUST_FIT}" if fits[1] else "", *fits),
        disagreement(joint),
        (reading, joint.names, list(overview(joint))),
    ):
        heads = [numbers.get(name, name) for name in header]
        lines += ["", *wrapped(sentence), *survey_text.columns(heads, rows)] if sentence else []
    return "\n".join([*lines, "", NO_VERDICT])
