"""What `test_commands.py` times: each command's large input, its line and its Python call."""

import os
from collections.abc import Callable
from typing import NamedTuple

import sparsechain as sc
from sparsechain.definitions.catalog import describe_builtins
from sparsechain.learners.listing import describe_learners
from sparsechain.output.plots.style import save

LEARNER_FILE = "mine.py"
LARGEST = "morphosyntax:20"
ONE = "{system} --target {target}"
STAGE = "all,-{parameter}:100"


class Job(NamedTuple):
    large: str | None  # or None for a command that takes no system
    line: str
    call: Callable


def on_system(function, *arguments, **options):
    return lambda case: str(function(case.system, *arguments, jobs=1, **options))


def on_target(function, *arguments, **options):
    return lambda c: str(function(c.system, c.target, *arguments, jobs=1, **options, **c.options))


def solved(case):
    return sc.solve(case.system, case.target, store="new", jobs=1, **case.options)


def swept(case, **options):
    return sc.sweep(case.system, store="new", jobs=1, progress=False, **options, **case.options)


def matrices(case):
    chain = sc.exact_chain(case.system, case.target)
    return chain.matrix, chain.limit, chain.spectrum


def languages(case):
    with open(os.devnull, "w") as stream:
        sc.write_table(sc.load(case.system), stream)


COMMANDS = {
    "solve": Job(LARGEST, f"solve {ONE} --store new", lambda case: str(solved(case))),
    "curve": Job(LARGEST, f"curve {ONE}", on_target(sc.curve)),
    "parameters": Job(LARGEST, f"parameters {ONE}", on_target(sc.parameters)),
    "explain": Job(LARGEST, f"explain {ONE}", on_target(sc.explain)),
    "explain all": Job("morphosyntax:11", "explain {system}", on_system(sc.explain)),
    "simulate": Job(LARGEST, f"simulate {ONE} --runs 100", on_target(sc.simulate, runs=100)),
    "batch": Job(LARGEST, f"batch {ONE}", on_target(sc.batch)),
    "matrix": Job("stress:6", f"matrix {ONE}", matrices),
    "export": Job(LARGEST, f"export {ONE} -o out.npz", on_target(sc.export, "out.npz")),
    "chain": Job(
        "morphosyntax:18",
        "chain chain.npz --index states.csv",
        lambda _: str(sc.read_chain("chain.npz", index="states.csv")),
    ),
    "mature": Job(
        LARGEST,
        f"mature {ONE} --stage {STAGE}",
        lambda case: on_target(sc.mature, STAGE.format(**vars(case)))(case),
    ),
    "mature all": Job(
        "morphosyntax:9",
        f"mature {{system}} --stage {STAGE}",
        lambda case: on_system(sc.mature_sweep, STAGE.format(**vars(case)))(case),
    ),
    "generations": Job(
        "morphosyntax:14",
        "generations {system} --parents {target} --sentences 100 --generations 10",
        on_target(sc.generations, 100, generations=10),
    ),
    "sweep": Job("morphosyntax:14", "sweep {system} --store new", lambda case: str(swept(case))),
    "design start": Job("morphosyntax:12", "design start {system}", on_system(sc.best_start)),
    "design delay": Job(
        "morphosyntax:8", "design delay {system} --most 1", on_system(sc.best_delay, most=1)
    ),
    "design input": Job("morphosyntax:12", f"design input {ONE}", on_target(sc.best_input)),
    "scale": Job(
        "morphosyntax:14",
        "scale morphosyntax --sizes 8-{size}:3 --sample 20 --store new",
        lambda c: str(sc.scale("morphosyntax", f"8-{c.size}:3", sample=20, store="new", jobs=1)),
    ),
    "slurm": Job(
        "morphosyntax:18",
        "slurm {system} --store new",
        lambda c: sc.slurm_script(c.system, store="new"),
    ),
    "info": Job(
        LARGEST, "info {system} --no-estimate", lambda c: str(sc.survey_system(sc.load(c.system)))
    ),
    "triggers": Job("morphosyntax:14", "triggers {system}", lambda c: str(sc.triggers(c.system))),
    "compare": Job(
        "morphosyntax:18",
        "compare {system} {system}",
        lambda case: str(sc.compare_systems(sc.load(case.system), sc.load(case.system))),
    ),
    "compare learning": Job(
        "morphosyntax:12",
        "compare {system} {system} --learning --store new",
        lambda case: on_system(sc.compare_learning, case.system, store="new")(case),
    ),
    "languages": Job(LARGEST, "languages {system}", languages),
    "freeze": Job(LARGEST, "freeze {system} -o out.h5", lambda c: sc.freeze(c.system, "out.h5")),
    "generate": Job(
        "halle-vergnaud",
        "generate {system} --grammar {target}",
        lambda case: sc.generate(case.system, case.target),
    ),
    "report": Job(
        "morphosyntax:18",
        f"report {ONE} --store new -o out.html",
        lambda case: sc.report(solved(case), "out.html"),
    ),
    "report all": Job(
        "halle-vergnaud",
        "report {system} --store new -o out.html",
        lambda case: sc.report(swept(case), "out.html"),
    ),
    "plot curves": Job(
        "morphosyntax:18",
        f"plot curves {ONE} -o out.png",
        lambda case: save(sc.plot_curves(case.system, case.target, jobs=1), "out.png"),
    ),
    "plot states": Job(
        "stress:5",
        f"plot states {ONE} --store new -o out.png",
        lambda case: save(sc.plot_states(solved(case)), "out.png"),
    ),
    "plot distance": Job(
        LARGEST,
        f"plot distance {ONE} --store new -o out.png",
        lambda case: save(sc.plot_distance(solved(case))[0], "out.png"),
    ),
    "plot map": Job(
        "halle-vergnaud",
        "plot map {system} --store new -o out.png",
        lambda case: save(sc.plot_map(swept(case, keep_states=True)), "out.png"),
    ),
    "plot targets": Job(
        "morphosyntax:13",
        "plot targets {system} --store new -o out.png",
        lambda case: save(sc.plot_targets(swept(case))[0], "out.png"),
    ),
    **{
        f"store {name}": Job("morphosyntax:14", f"store {name} {line}", call)
        for name, (line, call) in {
            "list": ("new", lambda _: repr(sc.open_runs("new"))),
            "status": ("new", lambda _: str(sc.open_runs("new"))),
            "export": ("new --csv out.csv", lambda _: sc.open_runs("new").write_csv("out.csv")),
            "merge": ("new -o out.h5", lambda _: sc.open_runs("new").write_hdf5("out.h5")),
            "repeat": ("new --store again", lambda _: str(sc.repeat_runs("new", store="again"))),
            "clean": ("--store new", lambda _: sc.clean_store("new")),
            "remove": ("{run} --store new", lambda case: sc.remove_run(case.run, "new")),
        }.items()
    },
    "reproduce": Job(None, "reproduce", lambda _: str(sc.reproduce())),
    "systems": Job(None, "systems", lambda _: describe_builtins()),
    "learners": Job(None, "learners", lambda _: describe_learners()),
}
# A command, its learner and its large input.
WITH_LEARNERS = [
    ("solve", "any-parse", LARGEST),
    ("solve", "nearest-grammar", "morphosyntax:17"),
    ("solve", "reach:2", LARGEST),
    ("solve", "one-way", LARGEST),
    ("solve", "patient:2", LARGEST),
    ("solve", LEARNER_FILE, LARGEST),
    ("sweep", "any-parse", "morphosyntax:12"),
    ("sweep", "nearest-grammar", "halle-vergnaud"),
    ("sweep", "reach:2", "morphosyntax:11"),
    ("sweep", "one-way", "morphosyntax:12"),
    ("sweep", "patient:2", "morphosyntax:11"),
    ("sweep", LEARNER_FILE, "morphosyntax:13"),
    ("curve", "patient:2", "morphosyntax:18"),
    ("simulate", "variational", "morphosyntax:12"),
    ("simulate", "naive", "morphosyntax:12"),
    ("simulate", "expectation", "morphosyntax:12"),
]
