"""Describing and comparing the languages of systems. No learner plays a part."""

from sparsechain.survey.comparison import Comparison, compare_systems
from sparsechain.survey.description import Survey, survey_system
from sparsechain.survey.marks import sentence_marks, write_marks

__all__ = [
    "Comparison",
    "Survey",
    "compare_systems",
    "sentence_marks",
    "survey_system",
    "write_marks",
]
