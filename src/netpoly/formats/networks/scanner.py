"""A cursor over the text of a format that is made of statements in braces."""

from __future__ import annotations

import re

from netpoly.errors import InputError, Position
from netpoly.files import PathLike, read_text
from netpoly.formats.networks.draft import Draft, shorten

_SPACE = re.compile(r"\s*")
_VISIBLE = re.compile(r"[^\n]")
CURLY_QUOTES = "\u201c\u201d\u201e"
_CURLY_STRING = rf'[{CURLY_QUOTES}](?<!\w.)[^{CURLY_QUOTES}"\n]*+[{CURLY_QUOTES}"]'


class Scanner:
    """The text of a file, and a Draft whose places are offsets into it."""

    def __init__(self, path: PathLike) -> None:
        text = read_text(path)
        self.text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        self.file = str(path)
        self.offset = 0
        self.draft = Draft(self.position)

    def position(self, offset: int) -> Position:
        """Return the line and column of an offset."""
        column = offset - self.text.rfind("\n", 0, offset)
        return Position(self.file, self.text.count("\n", 0, offset) + 1, column)

    def blank(self, pattern: str, mark: str = "") -> None:
        """Turn comments into spaces, and straighten the quotes that a word processor has curled.

        Args:
            pattern: Matches comments and, to protect them, strings.
            mark: A text that every comment holds.
        """
        if any(quote in self.text for quote in CURLY_QUOTES):
            pattern += f"|{_CURLY_STRING}"
        elif mark not in self.text:
            return

        def blanked(match: re.Match[str]) -> str:
            found = match[0]
            if found[0] == '"':
                return found
            if found[0] in CURLY_QUOTES:
                return f'"{found[1:-1]}"'
            return _VISIBLE.sub(" ", found) if "\n" in found else " " * len(found)

        self.text = re.sub(pattern, blanked, self.text)

    def more(self) -> bool:
        """Skip to the next statement, make it the draft's place, and say if there is one."""
        space = _SPACE.match(self.text, self.offset)
        self.draft.place = self.offset = space.end() if space else self.offset
        return self.offset < len(self.text)

    def inside_block(self) -> bool:
        """Skip to the next statement of a block, or past its closing brace."""
        if not self.more():
            raise self.unexpected("'}'")
        if self.text[self.offset] != "}":
            return True
        self.offset += 2 if self.text.startswith("};", self.offset) else 1
        return False

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over a statement if it comes next."""
        match = pattern.match(self.text, self.offset)
        if match:
            self.offset = match.end()
        return match

    def unexpected(self, expected: str) -> InputError:
        """Return the error for whatever comes next."""
        line = self.text[self.offset : self.offset + 100].partition("\n")[0].rstrip()
        found = shorten(line) if line else "the end of the file"
        return InputError(f"expected {expected}; found {found}", self.position(self.offset))
