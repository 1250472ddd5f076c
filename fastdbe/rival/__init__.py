"""Rival explanations: why a finding may be no change of meaning. It knows no model.

Each rival alters a word's sample so that its own cause cannot show, and the test is run again.
explanations.py has the rule, and docs/explanations.md is the manual.
"""

from fastdbe.rival.explanations import Rivals, is_typical
from fastdbe.rival.respellings import respellings
from fastdbe.rival.spelling import respelt_rates

__all__ = ["Rivals", "is_typical", "respellings", "respelt_rates"]
