"""Seeds derive from names, so neither the order of work nor the worker count changes a number."""

import hashlib


def derive_seed(seed: int, *names: object) -> int:
    text = "/".join(map(str, (seed, *names)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest())
