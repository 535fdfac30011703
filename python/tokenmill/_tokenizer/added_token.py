"""A token that is cut out of text before the model sees it."""

from typing import Any

_FIELDS = ("content", "single_word", "lstrip", "rstrip", "normalized", "special")


class AddedToken:
    """A token for `Tokenizer.add_tokens`, as in `tokenizers`, whose own class is accepted too.

    Args:
        content: The token's text.
        single_word: Matches it only as a whole word.
        lstrip, rstrip: Makes it take the whitespace to its left, or to its right.
        normalized: Matches it in the normalized text. The default is `not special`.
        special: Whether `skip_special_tokens` leaves it out.
    """

    def __init__(
        self,
        content: str,
        *,
        single_word: bool = False,
        lstrip: bool = False,
        rstrip: bool = False,
        normalized: bool | None = None,
        special: bool = False,
    ) -> None:
        self.content = content
        self.single_word = single_word
        self.lstrip = lstrip
        self.rstrip = rstrip
        self.special = special
        self._normalized = normalized

    @property
    def normalized(self) -> bool:
        return not self.special if self._normalized is None else self._normalized

    def __str__(self) -> str:
        return self.content

    def __repr__(self) -> str:
        flags = ", ".join(f"{name}={getattr(self, name)}" for name in _FIELDS[1:])
        return f"AddedToken({self.content!r}, {flags})"

    def __eq__(self, other: object) -> bool:
        return all(getattr(self, name) == getattr(other, name, None) for name in _FIELDS)

    def __hash__(self) -> int:
        return hash(self.content)


def content_of(token: Any) -> str:
    content = getattr(token, "content", token)
    if not isinstance(content, str):
        raise TypeError(f"a token must be a str or an AddedToken, not {type(token).__name__}")
    content.encode()  # Refuses lone surrogates.
    return content


def describe(token: Any, special: bool) -> dict[str, Any]:
    """The token as tokenizer.json lists it."""
    content = content_of(token)
    if isinstance(token, str):
        token = AddedToken(content)
    if special:
        # Only the token itself knows whether `normalized` follows this flag.
        token.special = True
    return {"content": content} | {name: bool(getattr(token, name)) for name in _FIELDS[1:]}
