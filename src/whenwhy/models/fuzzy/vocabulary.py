"""Textual features: a term belongs to a concept as far as their meanings are alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from whenwhy.errors import WhenwhyError, check_number
from whenwhy.storage import Storable

_MOST_CONCEPTS = 50


def terms_of(entry: Any) -> list[str]:
    """One case's terms: a text with semicolons between them, or a row of texts."""
    terms = (_plain(term) for text in np.ravel(entry).tolist() for term in text.split(";"))
    return list(dict.fromkeys(filter(None, terms)))


def _plain(term: Any) -> str:
    return " ".join(str(term).casefold().split())


@dataclass(frozen=True)
class Vocabulary(Storable):
    """What is known of the terms' meanings: stated similarities, and each term's broader one."""

    table: dict[tuple[str, str], float]
    parents: dict[str, str]

    @classmethod
    def of(cls, similarity: Mapping[Any, float], ontology: Mapping[str, str]) -> Self:
        if any(np.shape(pair) != (2,) for pair in similarity):
            raise WhenwhyError("similarity= must rate pairs, as in {('tired', 'weary'): 0.9}.")
        if not all(isinstance(parent, str) for parent in ontology.values()):
            raise WhenwhyError("ontology= must give each term's parent, as in {'angina': 'pain'}.")
        table = {}
        for (one, other), degree in similarity.items():
            check_number(f"similarity[{one!r}, {other!r}]", degree, 0, 1)
            table[_plain(one), _plain(other)] = table[_plain(other), _plain(one)] = degree
        vocabulary = cls(table, {_plain(term): _plain(up) for term, up in ontology.items()})
        for term in vocabulary.parents:
            vocabulary.lineage(term)
        return vocabulary

    def lineage(self, term: str) -> list[str]:
        """The term, and all that it is a kind of."""
        line = [term]
        while (parent := self.parents.get(line[-1])) is not None:
            if parent in line:
                raise WhenwhyError(f"ontology= makes {parent!r} a kind of itself. Give a tree.")
            line.append(parent)
        return line

    def likeness(self, term: str, concept: str) -> float:
        """As stated; else 1 for a kind of the concept; else Wu and Palmer's measure."""
        if (term, concept) in self.table:
            return self.table[term, concept]
        own, other = self.lineage(term), self.lineage(concept)
        return 1.0 if concept in own else 2 * len(set(own) & set(other)) / (len(own) + len(other))

    def concepts(self, entries: Iterable[Any]) -> list[str]:
        """The commonest terms and their broader ones, then those of the similarity table."""
        counts = Counter(
            concept for entry in entries for t in terms_of(entry) for concept in self.lineage(t)
        )
        commonest = [concept for concept, _ in counts.most_common(_MOST_CONCEPTS)]
        return list(dict.fromkeys([*commonest, *(term for term, _ in self.table)]))

    def presence(self, entries: Iterable[Any], concepts: list[str]) -> np.ndarray:
        """`(cases, concepts)`: the likeness of each case's most similar term."""
        cases = [terms_of(entry) for entry in entries]
        rows = {
            term: [self.likeness(term, concept) for concept in concepts]
            for term in {term for terms in cases for term in terms}
        }
        nothing = [0.0] * len(concepts)
        return np.array([np.max([nothing, *(rows[t] for t in own)], axis=0) for own in cases])
