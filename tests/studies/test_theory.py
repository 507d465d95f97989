"""Whole theories: failures, triggers and revisions, against the definitions on random systems."""

import json
import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sparsechain as sc
from sparsechain.cli import main
from sparsechain.studies import many_targets
from sparsechain.studies.theory import causes, failures, stored
from sparsechain.sweeps import equal_chains
from tests import reference
from tests.test_docs import BLOCK, run_commands, text_of


def text(grammar):
    return "".join(map(str, grammar))


def expected_failures(languages, radices, learner, goal, start):
    """By kind and wrong parameters, from the limit of the lazy chain's powers."""
    grammars, found = list(languages), Counter()
    for target, language in languages.items():
        heard = dict.fromkeys(language, Fraction(1, len(language)))
        moves = reference.transitions(languages, radices, heard, learner)
        steps = np.array([[float(moves[g].get(h, 0)) / 2 for h in grammars] for g in grammars])
        np.fill_diagonal(steps, 0)
        steps += np.diag(1 - steps.sum(axis=1))
        limit = steps
        for _ in range(30):
            limit = limit @ limit
            limit /= limit.sum(axis=1, keepdims=True)
        ends = limit.mean(axis=0) if start is None else limit[grammars.index(start)]
        learned = reference.goal_of(languages, target, heard, goal)
        for place, (trap, chance) in enumerate(zip(grammars, ends, strict=True)):
            if chance > 1e-12 and trap not in learned:
                kind = "cycle" if steps[place, place] < 1 else "local maximum"
                if set(languages[trap]) >= set(language):
                    kind = "equivalent" if set(languages[trap]) == set(language) else "superset"
                wrong = tuple(i for i in range(len(radices)) if trap[i] != target[i])
                found[kind, wrong] += chance / len(grammars)
    return found


def by_cause(found):
    names = [each.parameter for each in found.parameters]
    return {
        (each.kind, tuple(map(names.index, each.wrong))): each.share * (1 - found.success)
        for each in found.causes
    }


@pytest.mark.parametrize("seed", range(18))
def test_failures_match_the_definitions(seed, monkeypatch):
    monkeypatch.setattr(causes, "MOST_UNMERGED", 5)
    monkeypatch.setattr(equal_chains, "SEARCH_SHARE", 1e9)
    rng, radices = random.Random(seed), (3, 2, 2) if seed % 2 else (2, 2, 2, 2)
    system, languages = reference.random_system(rng, radices)
    learner, goal = (
        rng.choice(["tla", "tla", "greedy"]),
        ("exact", "language", "superset")[seed % 3],
    )
    start = rng.choice([None, rng.choice(list(languages))])
    options = {"learner": learner, "goal": goal, "start": start and text(start)}
    found = sc.explain(system, top=999, jobs=1, **options)
    expected = expected_failures(languages, radices, learner, goal, start)
    assert by_cause(found) == pytest.approx(dict(expected), abs=1e-7)
    for kind in found.kinds:
        own = sum(chance for (name, _), chance in expected.items() if name == kind.kind)
        assert kind.chance == pytest.approx(own)
    for cause in found.causes:
        target, trap = (languages[tuple(map(int, g))] for g in (cause.target, cause.trap))
        assert set(cause.unparsed) == set(target) - set(trap)
        wider = [other.share for other in found.causes if set(other.wrong) >= set(cause.wrong)]
        assert cause.share_with_others == pytest.approx(sum(wider))


@pytest.mark.parametrize(
    "options",
    [{}, {"start": "000001"}, {"goal": "exact"}, {"learner": "patient"}, {"start": "any-setting"}],
)
def test_shared_solves_change_nothing(options, monkeypatch):
    monkeypatch.setattr(equal_chains, "SEARCH_SHARE", 1e9)
    base, languages = sc.load("xbar:5"), {}
    # The last parameter has a sentence for each value, so that its three values mirror each other.
    for code in base.grammars.tolist():
        own = [base.sentences[number] for number in base.language(code)]
        languages |= {f"g{base.space.text(code)}{digit}": [*own, digit] for digit in "012"}
    system = system_of(**languages)
    shared = sc.explain(system, top=999, jobs=1, **options)

    def alone(question, targets, endings):
        return equal_chains.EqualChains(targets, targets, targets, targets)

    monkeypatch.setattr(many_targets, "equal_chains", alone)
    single = sc.explain(system, top=999, jobs=1, **options)
    assert by_cause(shared) == pytest.approx(by_cause(single))
    assert single.solves == 96 and (shared.solves <= 32 or options.get("start") == "any-setting")
    assert sum(kind.chance for kind in shared.kinds) == pytest.approx(1 - shared.success)


def test_a_parameters_effect_is_that_of_the_sweeps_rows():
    table, found = sc.sweep("xbar:5", jobs=1).table, sc.explain("xbar:5", jobs=1)
    assert found.learnable == table.learnable.sum()
    for place, parameter in enumerate(found.parameters):
        for digit, value in enumerate(parameter.values):
            own = table[table.target.str[place] == str(digit)]
            assert value.success == pytest.approx(own.success_mean.mean())
            assert value.learning_median == pytest.approx(own.learning_mean.median())


def test_a_sample_says_so_and_its_interval_covers_the_whole():
    found = sc.explain("xbar:6", sample=20, jobs=1)
    low, high = found.success_interval
    assert low < sc.explain("xbar:6", jobs=1).success < high
    assert "a random sample of 20 of the 64 targets" in str(found)


def test_a_stored_sweep_is_explained_alike(tmp_path, monkeypatch):
    weights = {sentence: 1 + len(sentence) for sentence in sc.load("gw3").sentences}
    runs = sc.sweep("gw3", weights=weights, jobs=1)
    runs.write_hdf5(path := tmp_path / "runs.h5")
    result = CliRunner().invoke(main, ["explain", str(path), "--stored", "--json", "--jobs", "1"])
    found, fresh = json.loads(result.stdout), sc.explain("gw3", weights=weights, jobs=1)
    assert found["success"] == pytest.approx(fresh.success) and found["solves"] <= 3
    assert [c["share"] for c in found["causes"]] == pytest.approx([c.share for c in fresh.causes])
    monkeypatch.setattr(stored, "BRIEF_PAIRS", 64 * 20)
    brief = stored.brief_diagnosis(sc.sweep("xbar:6", jobs=1).records[0], jobs=1)
    assert (brief.targets, brief.sampled) == (20, True)


def test_a_target_that_cannot_be_certified_is_left_out_and_fails_the_command(monkeypatch):
    def refuse(analysis, start, trapped=failures._trapped):
        if analysis.target == 2:
            raise sc.ComputeError("too stiff")
        return trapped(analysis, start)

    monkeypatch.setattr(failures, "_trapped", refuse)
    result = CliRunner().invoke(main, ["explain", "gw3", "--jobs", "1"])
    assert result.exit_code == 1 and "Left out, 1 target: too stiff" in result.stdout


def test_targets_that_hear_nothing_are_left_out():
    found = sc.explain("gw3", weights={"S V": 1}, jobs=1)
    assert found.targets + len(found.unsolved) == 8 and "Left out, 2 targets" in str(found)


@pytest.mark.parametrize(
    "words",
    [
        "explain gw3 --target 010 --sample 2",
        "explain gw3 --run ab",
        "explain . --stored --goal exact",
        "triggers gw3 --target 010 --targets 011",
        "compare gw3 xbar:3 --goal exact",
    ],
)
def test_options_that_would_be_ignored_are_refused(words):
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 2 and words.split()[-2] in result.output


def triggering(languages, target, index, known):
    agreeing = [g for g in languages if all(g[i] == target[i] for i in known)]
    return {
        sentence
        for sentence in languages[target]
        if all(g[index] == target[index] for g in agreeing if sentence in languages[g])
    }


@pytest.mark.parametrize("radices", [(2, 2, 2, 2), (3, 2, 3), (2, 3, 2, 2, 2, 2, 2)])
@pytest.mark.parametrize("seed", range(5))
def test_triggers_match_the_definitions(radices, seed):
    system, languages = reference.random_system(random.Random(seed), radices, 14, 2, 0.7)
    indices, expected = range(len(radices)), Counter()
    for target in languages:
        known = first = {i for i in indices if triggering(languages, target, i, ())}
        for _ in indices:
            known = {i for i in indices if triggering(languages, target, i, known)}
        for i in indices:
            expected[i, target[i], 0 if i in first else 1 if i in known else 2] += 1
    names = [each.name for each in system.space.parameters]
    for each in sc.triggers(system).values:
        index = names.index(each.parameter)
        digit = system.space.parameters[index].values.index(each.value)
        counts = each.global_trigger, each.conditional_trigger, each.no_trigger
        assert counts == tuple(expected[index, digit, kind] for kind in range(3))
        assert 0 <= sum(one.targets for one in each.conditions) <= each.conditional_trigger
        for one in each.conditions:
            target, after = tuple(map(int, one.example)), set(map(names.index, one.after))
            assert set(one.sentences) == triggering(languages, target, index, after) != set()
            assert not any(triggering(languages, target, index, after - {i}) for i in after)


def test_colags_global_triggers():
    partial = {
        "topic": (768, 1176),
        "null_subject": (768, 768),
        "null_topic": (1176, 768),
        "wh_movement": (1536, 0),
        "v_to_i": (512, 1024),
        "i_to_c": (1280, 1152),
        "affix_hopping": (1024, 512),
        "q_inversion": (768, 0),
    }
    values = sc.triggers("colag").values
    for zero, one in zip(values[::2], values[1::2], strict=True):
        counts = zero.global_trigger, one.global_trigger
        assert counts == partial.get(zero.parameter, (1536, 1536))
    english = sc.triggers("colag", "English").values[-1]
    assert [each.after for each in english.conditions] == [{"i_to_c": "none"}]


def system_of(**languages):
    rows = [(*g[1:], sentence) for g, language in languages.items() for sentence in language]
    titles = [f"p{number}" for number in range(1, len(rows[0]))]
    return sc.load(pd.DataFrame(rows, columns=[*titles, "sentence"]))


def test_a_revision_gains_and_loses():
    nested, reversed_ = system_of(g0="a", g1="ab"), system_of(g0="ab", g1="b")
    found = sc.compare_learning(nested, reversed_, jobs=1)
    assert [(c.target, c.success_before, c.success_after) for c in found.gained] == [("0", 0.5, 1)]
    assert [c.target for c in found.lost] == ["1"]


def test_spaces_of_two_shapes_are_matched_by_language():
    wider = system_of(g00="c", g01="ab", g10="d", g11="e")
    found = sc.compare_learning(system_of(g0="a", g1="ab"), wider, jobs=1)
    assert (found.targets, found.left_out) == (1, 1)
    assert [(c.target, c.revised) for c in found.lost] == [("1", "01")]


def test_reordered_parameters_are_matched_by_their_values(tmp_path):
    body = "\nforms = [1]\ndef sentences(p, form):\n    yield from {p.a + p.b, 'y' + p.b}\n"
    orders = "{'a': ('x', 'y'), 'b': ('u', 'v')}", "{'b': ('u', 'v'), 'a': ('y', 'x')}"
    for name, order in zip("12", orders, strict=True):
        (tmp_path / f"{name}.py").write_text(f"parameters = {order}{body}")
    found = sc.compare_learning(tmp_path / "1.py", tmp_path / "2.py", jobs=1)
    assert 0 < found.learnable_before == found.learnable_after < 4
    assert not found.gained + found.lost + found.improved + found.worsened


def test_the_manual_mends_its_faulty_theory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The manual's own test only parses commands on mine.py.
    section = text_of("tutorial.md").partition("## A faulty theory")[2].partition("\n## ")[0]
    page = section.replace("mine.py", "own.py")
    (_, definition, _), *blocks = BLOCK.findall(page)
    (tmp_path / "own.py").write_text(definition)
    for language, block, _ in blocks:
        run_commands(block, language == "console", whole=False)
    assert len(blocks) == 5 and "English & 50.0" in (tmp_path / "mine.tex").read_text()
