"""Sentences that cite their sources, as plain text or LaTeX, and the BibTeX for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from lensfind_core.publish.latex import escaped
from lensfind_core.version import __version__
from lensfind_resources import presets


class Sentence(NamedTuple):
    """Plain text with no full stop, and the keys in ``references.toml`` of what it cites."""

    text: str
    cites: Sequence[str] = ()


@dataclass(frozen=True)
class Paragraph:
    """Some sentences. It prints as its `text`."""

    sentences: Sequence[Sentence]

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """The paragraph, with citations by author and year."""
        known = presets("references")
        return " ".join(
            f"{text} ({'; '.join(known[key]['cited'] for key in cites)})." if cites else f"{text}."
            for text, cites in self.sentences
        )

    @property
    def latex(self) -> str:
        """The paragraph in ASCII, a sentence a line, with natbib's citations."""
        return "".join(
            escaped(text) + f" \\citep{{{', '.join(cites)}}}" * bool(cites) + ".\n"
            for text, cites in self.sentences
        )

    @property
    def bibtex(self) -> str:
        """An entry for each source that it cites."""
        keys = dict.fromkeys(key for sentence in self.sentences for key in sentence.cites)
        return "\n".join(map(_entry, keys))


def _entry(key: str) -> str:
    fields = dict(presets("references")[key])
    kind = fields.pop("kind", "article")
    del fields["cited"]
    if key == "lensfind":
        # Software is cited by its version and the year of its use.
        fields |= {"howpublished": f"Software, version {__version__}", "year": date.today().year}
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items())
    return f"@{kind}{{{key},\n{lines}}}\n"
