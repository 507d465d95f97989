"""Runs of the learner itself on sampled sentences: a check that uses no chance from the chain."""

from sparsechain.studies.simulation.estimates import Simulation, simulate
from sparsechain.studies.simulation.runs import Simulator

__all__ = ["Simulation", "Simulator", "simulate"]
