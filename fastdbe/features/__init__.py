"""Social features that a model can be conditioned on.

>>> from fastdbe.features import Author, Categorical
>>> features = [Categorical("state", "party"), Author(), "income"]
>>> model = fastdbe.train(corpus, features=features, epochs=2)
>>> [feature.name for feature in model.features]
['state', 'party', 'author', 'income']
"""

from collections import Counter
from collections.abc import Iterable

from fastdbe.features.base import Feature, FittedFeature, Lookup, restore
from fastdbe.features.categorical import Author, Categorical
from fastdbe.features.income import IncomeClass
from fastdbe.features.interest import Interest
from fastdbe.features.network import Network
from fastdbe.features.topic import Topic
from fastdbe.features.vectors import Vectors
from fastdbe.features.youtube import fetch_video_categories
from fastdbe.support.errors import InputError

__all__ = [
    "Author",
    "Categorical",
    "Feature",
    "FittedFeature",
    "IncomeClass",
    "Interest",
    "Lookup",
    "Network",
    "Topic",
    "Vectors",
    "as_features",
    "fetch_video_categories",
    "restore",
]


def as_features(features: Iterable[Feature | str] | Feature | str | None) -> list[Feature]:
    """Turn the `features` option into a list of features with distinct names.

    >>> as_features("state")
    [Categorical(columns=['state'], dim=16, min_count=1)]
    """
    if features is None:
        return []
    if isinstance(features, str) or not isinstance(features, Iterable):
        features = [features]
    result = [Categorical(item) if isinstance(item, str) else item for item in features]
    for item in result:
        if not isinstance(item, Feature):
            raise InputError(
                f"features must be column names or objects such as Author(), not {item!r}"
            )
    for name, count in Counter(name for item in result for name in item.names).items():
        if count > 1:
            raise InputError(f"two features are called {name!r}: drop one, or give it a name=")
    return result
