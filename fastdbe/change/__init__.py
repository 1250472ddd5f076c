"""Which words changed, when, among whom, and how sure that is. docs/changes.md is the manual."""

from fastdbe.change.axis import axis
from fastdbe.change.changes import changes
from fastdbe.change.collocates import collocates
from fastdbe.change.community_changes import community_changes
from fastdbe.change.differences import differences
from fastdbe.change.examples import examples
from fastdbe.change.explain import explain
from fastdbe.change.frequency import frequencies, frequency_changes
from fastdbe.change.neighbors import period_neighbors
from fastdbe.change.polarization import polarization
from fastdbe.change.trajectory import trajectory
from fastdbe.change.uses import uses

__all__ = [
    "axis",
    "changes",
    "collocates",
    "community_changes",
    "differences",
    "examples",
    "explain",
    "frequencies",
    "frequency_changes",
    "period_neighbors",
    "polarization",
    "trajectory",
    "uses",
]
