"""Telling the user which kernels are being compiled, and so why a first run is slow."""

import logging

log = logging.getLogger(__name__)
# By the start of a module's name. The first that matches counts.
TOPICS = {
    "grammars": "sets of grammars",
    "runtime.bitset": "sets of grammars",
    "modelling": "sets of grammars",
    "runtime": "threads",
    "survey": "comparing languages",
    "learners.weighted": "learners with weights",
    "learners": "the learner's moves",
    "solvers.chains.bit": "the learner's moves",
    "solvers.chains.edges": "the learner's moves",
    "solvers.graphs": "finding traps",
    "solvers.classes": "finding traps",
    "solvers.chains.cube": "large chains",
    "solvers.flow": "solving in blocks",
    "solvers.chains.flips": "moves of several parameters",
    "solvers.chains.jump": "learners that jump",
    "solvers.chains.layer": "learners with a memory",
    "solvers.spectral": "the spectral gap",
    "solvers.powers": "curves",
    "solvers": "chances and times",
    "sweeps": "finding equal chains",
    "studies.simulation": "simulation",
    "studies": "studies of a theory",
}
_announced: set[str] = set()


def announce(module: str) -> None:
    """Name the topic of a module whose kernel is about to be compiled, once in a process."""
    name = module.removeprefix("sparsechain.")
    topic = next((topic for start, topic in TOPICS.items() if name.startswith(start)), name)
    if not _announced:
        log.info(
            "Compiling what no earlier job has needed (`sparsechain compile` does it all at once):"
        )
    if topic not in _announced:
        _announced.add(topic)
        log.info("  %s", topic)
