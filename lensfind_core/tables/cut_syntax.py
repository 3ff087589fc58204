"""Parsing a cut into a tree. What stands in quotes or backticks is taken as it is."""

import re
from collections.abc import Callable
from typing import NamedTuple

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_KEYWORDS = ("and", "or", "in", "not")
BLANK_WORDS = ("blank", "empty", "null", "none", "nan")
_SPELLINGS = {"=": "==", "−": "-", "≤": "<=", "≥": ">=", "≠": "!="}
_TOKEN = re.compile(
    r"""\s*(?:
        (?P<text>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|“[^”]*”|\u2018[^\u2019]*\u2019)
      | `(?P<odd_name>[^`]+)`
      | (?P<number>(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+−]?\d+)?)
      | (?P<name>\w+)
      | (?P<sign>\*\*|[<>=!]=|\S)
    )""",
    re.VERBOSE,
)


class Node(NamedTuple):
    """A ``name``, ``text`` or ``number``; or a ``sign`` or ``call`` with what it acts on."""

    kind: str
    text: str
    parts: tuple["Node", ...] = ()


def parse_cut(cut: str) -> Node:
    """Return the tree of a cut, with Python's precedence; raise SyntaxError if it has none."""
    parser = _Parser([_token(found) for found in _TOKEN.finditer(cut)])
    tree = parser.either()
    if parser.waiting:
        raise SyntaxError
    return tree


def _token(found: re.Match[str]) -> Node:
    kind = str(found.lastgroup)
    text = found[kind]
    if kind == "text":
        return Node(kind, re.sub(r"""\\(["'\\])""", r"\1", text[1:-1]))
    if kind == "odd_name":
        return Node("name", text)
    if kind == "sign" or text.lower() in _KEYWORDS:
        return Node("sign", _SPELLINGS.get(text, text.lower()))
    return Node(kind, text.replace("−", "-"))


class _Parser:
    """A method for each level of precedence, from the loosest."""

    def __init__(self, tokens: list[Node]) -> None:
        self.waiting = tokens[::-1]

    def either(self) -> Node:
        return self._series(self._both, "or")

    def _both(self) -> Node:
        return self._series(self._negation, "and")

    def _negation(self) -> Node:
        return Node("sign", "not", (self._negation(),)) if self._take("not") else self._comparison()

    def _comparison(self) -> Node:
        left = self._sum()
        if self._take_word("is"):
            negated = self._take("not")
            if not self._take_word(*BLANK_WORDS):
                raise SyntaxError
            blank = Node("sign", "is blank", (left,))
            return Node("sign", "not", (blank,)) if negated else blank
        if self._take("not"):
            self._expect("in")
            return Node("sign", "not in", (left, self._sum()))
        links = []
        while sign := self._take("in", *COMPARISONS):  # a < b < c is a < b and b < c
            right = self._sum()
            links.append(Node("sign", sign, (left, right)))
            left = right
        return Node("sign", "and", tuple(links)) if links else left

    def _sum(self) -> Node:
        return self._series(self._product, "+", "-")

    def _product(self) -> Node:
        return self._series(self._power, "*", "/")

    def _power(self) -> Node:
        if sign := self._take("+", "-"):
            operand = self._power()
            if operand.kind == "number" and operand.text[0] not in "+-":
                return Node("number", sign + operand.text)
            return Node("sign", sign, (Node("number", "0"), operand))
        base = self._operand()
        return Node("sign", "**", (base, self._power())) if self._take("**") else base

    def _operand(self) -> Node:
        if self._take("("):
            return self._rest_of_brackets()
        if not self.waiting or self.waiting[-1].kind == "sign":
            raise SyntaxError
        token = self.waiting.pop()
        if token.kind == "name" and self._take("("):
            return Node("call", token.text.lower(), (self._rest_of_brackets(),))
        return token

    def _rest_of_brackets(self) -> Node:
        inside = self.either()
        self._expect(")")
        return inside

    def _series(self, part: Callable[[], Node], *signs: str) -> Node:
        tree = part()
        while sign := self._take(*signs):
            tree = Node("sign", sign, (tree, part()))
        return tree

    def _take(self, *signs: str) -> str | None:
        if self.waiting and self.waiting[-1].kind == "sign" and self.waiting[-1].text in signs:
            return self.waiting.pop().text
        return None

    def _take_word(self, *words: str) -> bool:
        """Take a word that elsewhere may be a column's name."""
        last = self.waiting[-1] if self.waiting else None
        return bool(
            last and last.kind == "name" and last.text.lower() in words and self.waiting.pop()
        )

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise SyntaxError
