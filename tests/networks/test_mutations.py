"""Every parser of the project either reads a damaged file or refuses it with a position."""

import os
import random
import re

import pytest

from fuzz.targets import TARGETS

pytestmark = pytest.mark.filterwarnings("ignore::netpoly.DataWarning")

MUTATIONS = int(os.environ.get("NETPOLY_MUTATIONS", "150"))
PIECES = [
    *b"0 -1 1e999 nan 99999999999999999999 1/0 \xff \xc2\xb2 \x00 /* // % # \\ &a; <a>".split(),
    *[bytes([character]) for character in b"\"'(){}[]<>,;.|=\n\r "],
    b"(" * 5000,
    b"[" * 5000,
    b"9" * 5000,
]


def mutated(content, rng):
    """The content cut short, or with one byte or one word changed, dropped, added or repeated."""
    word = rng.choice(list(re.finditer(rb"\w+|\W", content)))
    before, found, after = content[: word.start()], word[0], content[word.end() :]
    at, piece = rng.randrange(len(content)), rng.choice(PIECES)
    return rng.choice(
        [
            content[:at],
            content[:at] + bytes([rng.randrange(256)]) + content[at + 1 :],
            content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :],
            content[:at] + content[rng.randrange(at + 1) :],
            before + after,
            before + piece + after,
            before + piece + found + after,
            before + rng.choice(content.split()) + after,
            before + content[word.start() : word.end() + rng.randrange(9)] * 300 + after,
        ]
    )


@pytest.mark.parametrize("name", TARGETS)
def test_a_damaged_file_is_read_or_refused_with_a_position(name, tmp_path):
    target, rng = TARGETS[name], random.Random(0)
    seeds = target.corpus(tmp_path)
    assert all(target.check(seed, tmp_path) for seed in seeds)
    accepted = [target.check(mutated(rng.choice(seeds), rng), tmp_path) for _ in range(MUTATIONS)]
    assert not all(accepted)
