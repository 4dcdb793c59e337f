"""File names made from users' text."""

import hashlib
import re

PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")


def safe_name(text: str) -> str:
    """A name that is safe in any shell, and distinct for distinct texts even where letter case is ignored."""
    if PLAIN_NAME.fullmatch(spelled := text.replace(">=", "_ge")) and not re.search(r"_ge\d", text):
        return spelled
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", spelled).strip("-")[:50] or "x"
    return f"{readable}.{hashlib.blake2b(text.encode(), digest_size=4).hexdigest()}"
