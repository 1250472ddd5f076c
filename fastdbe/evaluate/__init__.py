"""The studies of Jawahar and Seddah (2019), on any corpus.

A study takes one model or baseline, or a dict of them by name, and returns a table. `run_all`
runs every study that a model's corpus allows.

>>> from fastdbe import baselines, evaluate
>>> train, test = corpus.split((0.8, 0.2))
>>> models = {"dbe": fastdbe.train(train), "hist": baselines.histwords(train)}
>>> table = evaluate.hashtag(models, test, train=train)
>>> table[["model", "classes", "against"]]
  model  classes against
0   dbe        4    hist
1  hist        4    hist
"""

from fastdbe.evaluate.classifier import Task, classify, paired_bootstrap
from fastdbe.evaluate.detection import gold, perturb, planted, synthetic
from fastdbe.evaluate.geometry import category_triplets, prototypicality, similarity, smoothness
from fastdbe.evaluate.heldout import ablation, compare, erasure, likelihood, period_length
from fastdbe.evaluate.parses import parts_of_speech, read_parses
from fastdbe.evaluate.probes import PROBES, probing, probing_tasks
from fastdbe.evaluate.recipes import Recipe
from fastdbe.evaluate.suite import STUDIES, run_all
from fastdbe.evaluate.supervised import (
    conversation,
    conversation_task,
    hashtag,
    hashtag_task,
    sentiment,
    sentiment_task,
    topic,
    topic_task,
)
from fastdbe.evaluate.topics import TopicVectors

__all__ = [
    "PROBES",
    "STUDIES",
    "Recipe",
    "Task",
    "TopicVectors",
    "ablation",
    "category_triplets",
    "classify",
    "compare",
    "conversation",
    "conversation_task",
    "erasure",
    "gold",
    "hashtag",
    "hashtag_task",
    "likelihood",
    "paired_bootstrap",
    "parts_of_speech",
    "period_length",
    "perturb",
    "planted",
    "probing",
    "probing_tasks",
    "prototypicality",
    "read_parses",
    "run_all",
    "sentiment",
    "sentiment_task",
    "similarity",
    "smoothness",
    "synthetic",
    "topic",
    "topic_task",
]
