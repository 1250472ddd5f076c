"""Dumps of some platforms, made of the real tweets' texts and invented other fields."""

import glob
import html
import json
import random
import time
from itertools import cycle, islice

import pyarrow.parquet as pq

from benchmarks.data import TWEETS
from fastdbe.corpus.readers.opening import zstd

_COUNTS = "followers friends listed favourites statuses"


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


def _when(second, pattern="%Y-%m-%dT%H:%M:%S.000Z"):
    return time.strftime(pattern, time.gmtime(second))


def _profile(author):
    """What a platform repeats about the author in each post."""
    counts = {f"{name}_count": len(name) * len(author) for name in _COUNTS.split()}
    colors = {f"profile_{name}_color": "C0DEED" for name in ("background", "link", "text")}
    about = {"description": f"Proudly serving district {author}. Views are mine.", "location": None}
    picture = {"profile_image_url": f"https://example.org/profile_images/{author}/normal.jpg"}
    return counts | colors | about | picture | {"verified": False, "protected": False}


def _tweet(rng, number, text, second, author):
    """A tweet of API v1.1. A third are retweets, which hold their original."""

    def own(number, text, author):
        tags = [{"text": "now", "indices": [3, 7]}] * rng.randrange(3)
        return {
            "created_at": _when(second, "%a %b %d %H:%M:%S +0000 %Y"),
            "id": 10**18 + number,
            "id_str": str(10**18 + number),
            "text": text[:139] + "…" * (len(text) > 139),
            "source": '<a href="https://example.org" rel="nofollow">Web App</a>',
            "truncated": len(text) > 139,
            **{f"in_reply_to_{name}": None for name in ("status_id", "user_id", "screen_name")},
            "user": {"id_str": author, "screen_name": f"u{author}"} | _profile(author),
            "place": {"country": "US", "name": "Ohio"} if rng.random() < 0.02 else None,
            "entities": {"hashtags": tags, "urls": [], "user_mentions": [], "symbols": []},
            "retweet_count": int(rng.paretovariate(1)) - 1,
            "favorite_count": int(rng.paretovariate(1)) - 1,
            "lang": "en",
        } | ({"extended_tweet": {"full_text": text}} if len(text) > 139 else {})

    if rng.random() < 2 / 3:
        return own(number, text, author)
    original = {"retweeted_status": own(number + 10**9, text, author)}
    return own(number, f"RT @u{author}: {text}", str(rng.randrange(10**5))) | original


def _tweet_v2(rng, number, text, second, author):
    """A tweet of API v2. A fifth are replies, and a fifth retweets."""
    kind = rng.choice(["replied_to", "retweeted", None, None, None])
    return {
        "id": str(10**18 + number),
        "text": f"RT @u{author}: {text[:120]}…" if kind == "retweeted" else text,
        "created_at": _when(second),
        "author_id": author,
        "conversation_id": str(10**18 + number // 3),
        "public_metrics": {f"{name}_count": rng.randrange(9) for name in ("like", "retweet")},
        "author": {"id": author, "username": f"u{author}"} | _profile(author),
        "lang": "en",
    } | ({"referenced_tweets": [{"type": kind, "id": str(number)}]} if kind else {})


def _toot(rng, number, text, second, author):
    """A status of Mastodon, in HTML. A fifth are boosts."""

    def own(number, content, author):
        return {
            "id": str(10**17 + number),
            "created_at": _when(second),
            "visibility": "public",
            "sensitive": False,
            "uri": f"https://example.org/users/u{author}/statuses/{10**17 + number}",
            "content": content,
            "reblog": None,
            "account": {"id": author, "username": f"u{author}"} | _profile(author),
            "media_attachments": [],
            "tags": [{"name": "now"}] * rng.randrange(2),
        }

    post = own(number, f"<p>{html.escape(text)}</p>", author)
    return post if rng.random() < 0.8 else own(number + 10**9, "", "7") | {"reblog": post}


def _event(rng, number, text, second, author):
    """An event of Bluesky's Jetstream. Half are likes."""
    kind = rng.choice(["app.bsky.feed.post", "app.bsky.feed.like"])
    liked = {"subject": {"cid": f"bafy{number:x}", "uri": f"at://did:plc:{author}/{number:x}"}}
    record = {"text": text, "langs": ["en"]} if kind.endswith("post") else liked
    commit = {"rev": f"3l{number:x}", "operation": "create", "collection": kind}
    commit["record"] = {"$type": kind, "createdAt": _when(second)} | record
    return {
        "did": f"did:plc:{author}",
        "time_us": 10**6 * second,
        "kind": "commit",
        "commit": commit,
    }


PLATFORMS = {
    "reddit": _comment,
    "twitter": _tweet,
    "twitter2": _tweet_v2,
    "mastodon": _toot,
    "bluesky": _event,
}


def write_dump(path, platform, count, first=0):
    """Write `count` records as JSON Lines, compressed with zstd."""
    table = pq.read_table(sorted(glob.glob(TWEETS)), columns=["text", "author"]).to_pydict()
    rows = islice(cycle(zip(table["text"], table["author"], strict=True)), first, first + count)
    rng, make = random.Random(first), PLATFORMS[platform]
    with zstd.open(path, "wt") as file:
        for number, (text, author) in enumerate(rows, first):
            record = make(rng, number, text, 1_500_000_000 + 150 * number, str(author))
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
