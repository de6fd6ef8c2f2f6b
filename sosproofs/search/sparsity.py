"""Correlative sparsity: variables that never meet in a term or hypothesis need not meet in a square."""

from sosproofs.search.polynomials import coefficients, variables_of
from sosproofs.search.problem import Problem


def cliques(problem: Problem) -> list[tuple[int, ...]]:
    """The maximal cliques of a chordal cover of the graph of meetings, by minimum-degree elimination."""
    meetings = {frozenset(i for i, power in enumerate(monomial) if power) for monomial in coefficients(problem.f)}
    meetings.update(map(variables_of, problem.g + problem.e))
    neighbours = {index: {index} for index in problem.variables}
    for meeting in meetings:
        for index in meeting:
            neighbours[index] |= meeting
    found: list[set[int]] = []
    while neighbours:
        eliminated = min(neighbours, key=lambda index: len(neighbours[index]))
        clique = neighbours.pop(eliminated)
        for index in clique - {eliminated}:
            neighbours[index] = (neighbours[index] | clique) - {eliminated}
        if not any(clique <= earlier for earlier in found):
            found.append(clique)
    return [tuple(sorted(clique)) for clique in found]
