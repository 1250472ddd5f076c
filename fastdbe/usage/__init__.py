"""The uses of words in a corpus, and the one estimator of their change. It knows no model.

Other layers import only the names below. estimate.py has the method's outline.
"""

from fastdbe.usage.agreement import q_values
from fastdbe.usage.axis import Axis
from fastdbe.usage.batches import working_bytes
from fastdbe.usage.concordance import Term, find_term, find_terms
from fastdbe.usage.controls import default_controls
from fastdbe.usage.copies import find_copies
from fastdbe.usage.dates import SHAPES
from fastdbe.usage.design import Design
from fastdbe.usage.distance import LEVEL
from fastdbe.usage.estimate import estimates
from fastdbe.usage.evidence import METHOD, Evidence, evidence_key
from fastdbe.usage.excerpts import BEYOND, STRUCK, UNKNOWN, WINDOW, Excerpts, read_on
from fastdbe.usage.groups import against_rest, among, judge, survey
from fastdbe.usage.means import Means
from fastdbe.usage.polarization import distances
from fastdbe.usage.pools import map_pools
from fastdbe.usage.retest import Retest
from fastdbe.usage.sample import USES, Batch, Contexts, Windows
from fastdbe.usage.scope import DEFAULT, Comparison, Scope, as_tuple, as_values
from fastdbe.usage.shifted import rate_bounds
from fastdbe.usage.sides import SHOWN
from fastdbe.usage.space import Material, Space, discriminants
from fastdbe.usage.steps import Steps, community_steps, word_steps
from fastdbe.usage.surroundings import DISTANCES, as_bags, subset, surroundings
from fastdbe.usage.usage import Usage
