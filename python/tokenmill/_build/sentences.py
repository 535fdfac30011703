"""Splits sentences for `tokenmill megatron preprocess`, with NLTK's Punkt."""

from collections.abc import Callable

from tokenmill._core import Error

# Megatron hands Punkt a long text in slices of this many characters, and so ends a sentence at each.
_SLICE = 1_000_000
# Punkt's rule for where a sentence may end, with the blanks after it counted in.
_END_WITH_BLANKS = r"\S*%(SentEndChars)s\s*(?=(?P<after_tok>%(NonWord)s|(?P<next_tok>\S+)))"


def load_splitter(language: str, keep_newlines: bool) -> Callable[[str], list[str]]:
    try:
        from nltk.tokenize import punkt

        splitter = punkt.PunktTokenizer(language)
    except (ImportError, AttributeError):
        raise Error("sentences are split by NLTK\n  Run: pip install 'nltk>=3.9'") from None
    except LookupError:
        raise Error(
            f"NLTK has no Punkt model for {language!r}\n  Run: python -m nltk.downloader punkt_tab"
        ) from None
    if keep_newlines:
        rules = type("Rules", (punkt.PunktLanguageVars,), {"_period_context_fmt": _END_WITH_BLANKS})
        splitter = punkt.PunktSentenceTokenizer(splitter._params, lang_vars=rules())

    def split(text: str) -> list[str]:
        return [
            sentence
            for at in range(0, len(text), _SLICE)
            for sentence in splitter.tokenize(text[at : at + _SLICE])
        ]

    return split
