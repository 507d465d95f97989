"""One target's result in words."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

from sparsechain.formats.figures import counted, duration, percent, sentence_count, table
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import differences, label
from sparsechain.modelling.account import Account, Occupancy, Start, TrapKind
from sparsechain.modelling.summary import Summary, hears_little, needed_column

if TYPE_CHECKING:
    from sparsechain.modelling.question import Question

GOAL_PHRASES = {
    "exact": "the target itself",
    "language": "any grammar with the target's language",
    "superset": "any grammar whose language includes the target's",
    "consistent": "any grammar that parses all that is heard of the target's language",
}
ENDING_PHRASES = {
    "target": "at the target",
    "equivalent": "at an equivalent grammar",
    "superset": "at a superset",
    "elsewhere": "elsewhere",
}
TRAP_PHRASES = {
    "local maximum": "Local maxima (no step helps)",
    "cycle": "Cycles (the learner never settles)",
    "parses all input": "Grammars outside the goal that parse all the input",
    "illegal setting": "Illegal settings that the learner cannot leave",
}
FIRST_REACHING_NOTE = "The learner may leave the goal again: success here is first reaching it."
FIRST_REACHING_TITLE = (
    "FIRST REACHING THE GOAL. The learner may leave the goal again.\n"
    "Here a run ends, and succeeds, when it first gets there."
)


def heading(question: Question, target: int) -> str:
    system = question.system
    line = f"Target {label(system, target)} of {system.name}. {_learner_and_goal(question)}"
    if question.is_pure:
        return line if question.weights is None else f"{line}\n{input_line(question)}"
    return (
        f"{line}\n{input_line(question)}\nThe learner may leave the goal again: a chance or time "
        "of being in the goal is that of first reaching it."
    )


def input_notes(question: Question) -> list[str]:
    """The lines of a heading that say what is heard and what success means, unless as usual."""
    if not question.is_pure:
        return [input_line(question), FIRST_REACHING_NOTE]
    return [] if question.weights is None else [input_line(question)]


def input_line(question: Question) -> str:
    source, name = "the target's language", question.input_name
    if question.corpus is not None:
        source = "a corpus" if name is None else f"the corpus {name}"
    if question.mixture is not None:
        shares = question.mixture.items()
        source = ", ".join(f"{percent(w)} {label(question.system, g)}" for g, w in shares)
    if question.weights is not None:
        source += ", with the given weights" if name is None else f", weighted by {name}"
    noise = "" if question.noise is None else f", with {percent(question.noise)} noise"
    return f"Input: {source}{noise}."


def _learner_and_goal(question: Question) -> str:
    return f"Learner: {question.learner}. Goal: {GOAL_PHRASES[question.goal]}."


def start_phrase(question: Question) -> str:
    if question.starts_anywhere:
        return "a random setting, legal or not"
    if question.start_pattern:
        return f"a random start matching {question.start_pattern}"
    return "a random start" if question.start is None else label(question.system, question.start)


def start_titles(question: Question) -> dict[str, str]:
    """The starts of a curve."""
    chosen = {} if question.start_text is None else {"chosen": start_phrase(question)}
    return {"worst": "the worst start", "uniform": "a random start", **chosen}


def narrate(question: Question, target: int, summary: Summary, account: Account) -> str:
    system = question.system
    start = start_phrase(question)
    endings = [[ENDING_PHRASES[name], percent(chance)] for name, chance in account.endings.items()]
    parts = [
        _setting(question, target, summary),
        "" if question.is_pure else _long_run(question, summary, account),
        "" if question.is_pure else FIRST_REACHING_TITLE,
        _verdict(question, summary),
        f"From {start}, the learner ends\n{table(endings)}",
        *(_traps(system, target, kind) for kind in account.traps),
        _starts(system, "Least successful starts, traps aside", account.least_successful),
        _starts(system, "Slowest starts", account.slowest),
        _needed(question, summary),
        _times(summary, start),
    ]
    return "\n\n".join(filter(None, parts))


def _setting(question: Question, target: int, summary: Summary) -> str:
    system = question.system
    spelled = ", ".join(f"{name}={value}" for name, value in system.space.spell(target).items())
    heard = f"Heard: {summary.heard:,} of the target's {counted(summary.sentences, 'sentence')}"
    if not question.is_pure:
        heard += f"; {percent(summary.weight_outside)} of the input lies outside its language"
        if unknown := summary.extras["weight_unknown"]:
            heard += f", and {percent(unknown)} is in no language"
    elif question.weights is not None:
        heard += f"; {percent(summary.weight_outside)} of the weight lies outside its language"
    lines = [
        f"Target {label(system, target)} of {system.name}, "
        f"among {counted(summary.grammars, 'grammar')}",
        textwrap.fill(spelled, 88, initial_indent="  ", subsequent_indent="  "),
        _learner_and_goal(question),
        "" if question.is_pure and question.weights is None else input_line(question),
        f"{heard}.",
        little_heard(summary),
        f"Start: {start_phrase(question)}.",
    ]
    return "\n".join(filter(None, lines))


def little_heard(summary: Summary) -> str:
    """A caution, or nothing."""
    if not hears_little(summary.heard, summary.sentences):
        return ""
    return (
        f"The target hears little of its language ({percent(summary.heard / summary.sentences)} "
        "of its sentences), so the result may owe more to\nthe input than to the grammars."
    )


def headline(question: Question, summary: Summary) -> str:
    """The answer in one line, without a full stop."""
    if question.is_pure:
        return _reaching(question, summary)
    share = percent(summary.extras["long_run_goal"])
    origin = "" if question.start_text is None else f" from {start_phrase(question)}"
    return f"In the long run, the learner{origin} spends {share} of its time in the goal"


def _reaching(question: Question, summary: Summary) -> str:
    """Where the learner can leave the goal again, to reach it is not to have learned."""
    yes, no = ("Learnable", "Not learnable")
    if not question.is_pure:
        yes, no = ("Sure to reach the goal", "Not sure to reach the goal")
    if question.start_text is not None:
        verdict = yes if summary.extras["learnable_from_start"] else no
        return f"{verdict} from {start_phrase(question)}"
    return yes if summary.learnable else f"{no}: {counted(summary.traps, 'trap')}"


def _verdict(question: Question, summary: Summary) -> str:
    verdict, chance = _reaching(question, summary), percent(summary.success_mean)
    failures = (
        f"can fail from {counted(summary.problem_states, 'start')} and must fail from "
        f"{summary.hopeless_states:,}"
    )
    if summary.learnable and not summary.extras.get("learnable_from_start", True):
        return (
            f"{verdict}: the learner cannot leave some illegal settings, and succeeds with chance "
            f"{chance}.\nIt reaches the goal from every legal grammar."
        )
    if summary.learnable:
        if not question.is_pure:
            return f"{verdict}, as no start leads to a trap."
        return f"{verdict}: the learner reaches the goal from every start."
    if question.start_text is None:
        return (
            f"{verdict}. The learner {failures}.\n"
            f"From a random start, it succeeds with chance {chance}."
        )
    reason = f"the learner can fall into a trap, and succeeds with chance {chance}"
    if summary.extras["learnable_from_start"]:
        reason = "no trap can be reached from there"
    return (
        f"{verdict}: {reason}.\n"
        f"The whole space has {counted(summary.traps, 'trap')}: the learner {failures}."
    )


def _traps(system: System, target: int, kind: TrapKind) -> str:
    rows = [
        [
            ", ".join(label(system, code) for code in group.examples)
            + (f" and {more:,} more" if (more := group.traps - len(group.examples)) else ""),
            percent(group.chance),
            differences(system.space, group.examples[0], target),
        ]
        for group in kind.likeliest
    ]
    if more := kind.languages - len(rows):
        rest = max(0.0, kind.chance - sum(group.chance for group in kind.likeliest))
        rows.append([counted(more, "more language"), percent(rest), ""])
    others = "chance", "where the first differs from the target"
    if kind.kind == "illegal setting":
        return f"{TRAP_PHRASES[kind.kind]}: {kind.traps:,}\n{table(rows, ('settings', *others))}"
    title = f"{TRAP_PHRASES[kind.kind]}: {kind.traps:,}, with {counted(kind.languages, 'language')}"
    return f"{title}\n{table(rows, ('grammars that share a language', *others))}"


def _starts(system: System, title: str, starts: list[Start]) -> str:
    rows = [
        [label(system, start.grammar), percent(start.success), duration(start.absorption_mean)]
        for start in starts
    ]
    return f"{title}\n{table(rows, ('start', 'success', 'sentences to the end'))}" if rows else ""


def _needed(question: Question, summary: Summary) -> str:
    if not (levels := question.confidence):
        return ""
    rows = [
        [title, *(sentence_count(summary.extras[needed_column(start, c)]) for c in levels)]
        for start, title in start_titles(question).items()
    ]
    aim = "be in" if question.is_pure else "first reach"
    return (
        f"Sentences needed to {aim} the goal, by confidence (estimated to within 0.01%)"
        f"\n{table(rows, ('from', *map(str, levels)))}"
    )


def _times(summary: Summary, start: str) -> str:
    rows = [
        ["to learn, when it does", duration(summary.learning_mean), duration(summary.learning_max)],
        ["to end anywhere", duration(summary.absorption_mean), duration(summary.absorption_max)],
        ["standard deviation of that", "", duration(summary.absorption_sd_max)],
    ]
    return (
        f"Sentences from {start}\n{table(rows, ('', 'mean', 'largest'))}\n\n"
        f"Eigenvalue {summary.eigenvalue:.7g} (gap {summary.gap:.6g}). "
        f"Proved relative error at most {summary.error_bound:.1e}."
    )


def _long_run(question: Question, summary: Summary, account: Account) -> str:
    def listing(homes: list[Occupancy]) -> str:
        rows = [
            [
                label(question.system, home.grammar),
                percent(home.long_run),
                f"{home.compatibility:.6f}",
                "in the goal" * home.in_goal,
            ]
            for home in homes
        ]
        return table(rows, ("grammar", "share of time", "compatibility", ""))

    return (
        f"THE LONG RUN. Here the learner never stops.\n{headline(question, summary)}.\n\n"
        f"Where it lives\n{listing(account.homes)}\n\n"
        "Grammars that parse the most input (the target's compatibility is "
        f"{summary.extras['compatibility']:.6f})\n{listing(account.most_compatible)}"
    )
