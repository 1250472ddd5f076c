"""Dumps of forums and of Twitter, made of the real tweets' texts and invented other fields."""

import glob
import json
import random
from itertools import cycle, islice

import pyarrow.parquet as pq

from benchmarks.data import TWEETS
from fastdbe.corpus.readers.opening import zstd


def _comment(rng, number, text, second, author):
    """A comment as Pushshift has it: fields come and go, and some change their type."""
    forum = f"forum{int(rng.paretovariate(0.7)) % 3000}"
    post = f"{number // 20 + 10**8:x}"
    record = {
        "all_awardings": [{"id": "award_1", "coin_price": 150}] if rng.random() < 0.02 else [],
        "archived": False,
        "author": "[deleted]" if rng.random() < 0.05 else author,
        "author_flair_css_class": None,
        "author_flair_richtext": [],
        "author_flair_text": "Moderator" if rng.random() < 0.1 else None,
        "body": "[removed]" if rng.random() < 0.03 else text,
        "collapsed": rng.random() < 0.05,
        "controversiality": int(rng.random() < 0.03),
        "created_utc": str(second) if number % 7 == 0 else second,
        "distinguished": None,
        "edited": second + 60.0 if rng.random() < 0.03 else False,
        "gilded": 0,
        "gildings": {"gid_1": 1} if rng.random() < 0.01 else {},
        "id": f"{number + 10**9:x}",
        "is_submitter": rng.random() < 0.1,
        "link_id": f"t3_{post}",
        "locked": False,
        "no_follow": rng.random() < 0.7,
        "parent_id": f"t1_{number - rng.randrange(1000) + 10**9:x}",
        "permalink": f"/r/{forum}/comments/{post}/_/{number + 10**9:x}/",
        "retrieved_on": 1_700_000_000 + number // 50,
        "score": int(rng.paretovariate(1)) - 1,
        "send_replies": True,
        "stickied": False,
        "subreddit": forum,
        "subreddit_id": f"t5_{forum[5:]}",
        "subreddit_type": "public",
    }
    if rng.random() < 0.8:
        record |= {"author_fullname": f"t2_{author}", "author_premium": False}
    if rng.random() < 0.01:
        record["author_cakeday"] = True
    return record


def _tweet(rng, number, text, second, author):
    """A tweet of API v1.1. A third are retweets, which hold their original."""

    def own(number, text, author):
        return {
            "created_at": second,
            "id": 10**18 + number,
            "id_str": str(10**18 + number),
            "text": text[:139] + "…" * (len(text) > 139),
            "source": '<a href="https://mobile.twitter.com">Twitter Web App</a>',
            "in_reply_to_status_id": None,
            "user": {"id_str": author, "screen_name": f"u{author}", "verified": False},
            "place": {"country": "US"} if rng.random() < 0.02 else None,
            "entities": {"hashtags": [{"text": "now", "indices": [3, 7]}] * rng.randrange(2)},
            "retweet_count": int(rng.paretovariate(1)) - 1,
            "lang": "en",
        } | ({"extended_tweet": {"full_text": text}} if len(text) > 139 else {})

    if rng.random() < 2 / 3:
        return own(number, text, author)
    original = {"retweeted_status": own(number + 10**9, text, author)}
    return own(number, f"RT @u{author}: {text}", str(rng.randrange(10**5))) | original


def write_dump(path, kind, count, first=0):
    """Write `count` records of "reddit" or "twitter" as JSON Lines, compressed with zstd."""
    table = pq.read_table(sorted(glob.glob(TWEETS)), columns=["text", "author"]).to_pydict()
    rows = islice(cycle(zip(table["text"], table["author"], strict=True)), first, first + count)
    rng, make = random.Random(first), {"reddit": _comment, "twitter": _tweet}[kind]
    with zstd.open(path, "wt") as file:
        for number, (text, author) in enumerate(rows, first):
            record = make(rng, number, text, 1_500_000_000 + 150 * number, str(author))
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
