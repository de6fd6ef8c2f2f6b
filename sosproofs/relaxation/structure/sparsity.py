"""Correlative sparsity: variables that never meet in a term or hypothesis need not meet in a square."""

import numpy as np

from sosproofs.relaxation.problem import Problem

Cliques = tuple[tuple[int, ...], ...]


def cliques(problem: Problem) -> Cliques:
    """The maximal cliques of a chordal cover of the graph of meetings, by minimum-degree elimination."""
    claim, *given = (terms.monomials > 0 for terms in problem.terms)
    meetings = np.vstack([claim, *(present.any(axis=0) for present in given)]).astype(np.float32)
    adjacent = meetings.T @ meetings
    neighbours = {index: set(np.flatnonzero(adjacent[index]).tolist()) for index in problem.variables}
    found: list[set[int]] = []
    while neighbours:
        eliminated = min(neighbours, key=lambda index: len(neighbours[index]))
        clique = neighbours.pop(eliminated)
        for index in clique - {eliminated}:
            neighbours[index] = (neighbours[index] | clique) - {eliminated}
        if not any(clique <= earlier for earlier in found):
            found.append(clique)
    return tuple(tuple(sorted(clique)) for clique in found)
