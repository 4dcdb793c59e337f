"""Pictures inside the page itself, so that it needs no other file."""

import base64


def embedded(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"
