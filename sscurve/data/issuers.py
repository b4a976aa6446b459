"""Whether series belong to one curve. Their labels may differ in the instrument, and in nothing else."""

import re
from collections.abc import Iterable, Mapping, Sequence

from sscurve.core.maturity import UNIT_OF_WORD
from sscurve.data.dates import MONTH_OF_NAME
from sscurve.data.header import DETAIL
from sscurve.data.labels import Term, in_figures
from sscurve.data.table import Series

# Words that one issuer's bills and bonds, or the sheets of one table, may differ in.
_NEUTRAL = re.compile(
    r"(t?bill|t?note|t?bond|gilt|bd|treasury|govt?|government|sovereign|securit(y|ie)|bench|constant|cmt|"
    r"yield|yld|rate|interest|nominal|spot|zero|coupon|curve|market|secondary|discount|investment|basis|quoted|"
    r"mid|average|index|percent|short|medium|long|term|end|maturitie|at|on|of|in|the|and|to|from|since|"
    r"sheet|data|table|part|continued|current|present|recent|histor(y|ical)|archive|old|new|"
    r"tabelle|feuil|hoja|bubill|schatz|bobl|bund|anleihen?|btf|btan|oat|bon|obligation|bot|btp|letra|bono|"
    r"obligacione|cete)s?"
)
_INSTRUMENT_IN_CODE = re.compile(r"(?<=\w\w)gb$|(tb|gvb|gs)$")  # TB3MS beside GS10, and SETB3M beside SEGVB2Y


def issuer_words(texts: Iterable[str]) -> frozenset[str]:
    """The words that may say whose curve it is, such as a country, a currency or a rating."""
    words = (word for text in texts for word in re.findall(r"[^\W\d_]+", in_figures(text)))
    telling = (
        _INSTRUMENT_IN_CODE.sub("", word)
        for word in words
        if not (
            _NEUTRAL.fullmatch(word) or word in MONTH_OF_NAME or (UNIT_OF_WORD.get(word) and len(word) > 2)
        )
    )
    return frozenset(filter(None, telling))


def issuers_of(terms: Mapping[Series, Term], captions: Sequence[str]) -> dict[Series, frozenset[str]]:
    """From the label that gives each series' maturity, and from headings or keys in plain words."""
    places = [
        place
        for place, caption in enumerate(captions)
        if not DETAIL.search(caption.lower()) and _are_headings([one.labels[place] for one in terms])
    ]
    return {
        one: issuer_words([term.family, *(one.labels[place] for place in places)])
        for one, term in terms.items()
    }


def _are_headings(labels: list[str]) -> bool:
    """As against descriptions, and codes that each series has to itself."""
    codes = len(set(labels)) == len(labels) and all(re.fullmatch(r"[A-Z_.]{4,}", label) for label in labels)
    return not codes and all(len(label) < 40 and not re.search(r"\d", in_figures(label)) for label in labels)
