"""The definitions, written as plainly as possible. Nothing here imports the kernels."""

from fractions import Fraction
from itertools import combinations, permutations


def arcs_of(src, dst, directed=False):
    arcs = {(u, v) for u, v in zip(src, dst, strict=True) if u != v}
    return arcs if directed else arcs | {(v, u) for u, v in arcs}


def hops_from(arcs, source):
    hops, level = {source: 0}, 0
    while new := {v for u, v in arcs if hops.get(u) == level and v not in hops}:
        level += 1
        hops.update(dict.fromkeys(new, level))
    return hops


def nearest_anchor(arcs, node, anchors, max_hops):
    best = (-1, -1)
    for anchor in anchors:
        hops = hops_from(arcs, anchor).get(node)
        in_reach = hops is not None and (max_hops is None or hops <= max_hops)
        if in_reach and (best[0] < 0 or hops < best[0]):
            best = (hops, anchor)
    return best


def power_diagonal(weights, start, length):
    """`weights` maps arcs to exact numbers."""
    mass, diagonal = {start: 1}, []
    for _ in range(length):
        moved = {}
        for (u, v), weight in weights.items():
            moved[v] = moved.get(v, 0) + mass.get(u, 0) * weight
        mass = moved
        diagonal.append(float(mass.get(start, 0)))
    return diagonal


def transitions(arcs):
    return {(u, v): Fraction(1, sum(tail == u for tail, _ in arcs)) for u, v in arcs}


def cycles_through(arcs, n, node, length):
    others = [other for other in range(n) if other != node]
    tours = ((node, *rest, node) for rest in permutations(others, length - 1))
    return sum(all((tour[i], tour[i + 1]) in arcs for i in range(length)) for tour in tours) // 2


def common_neighbours(arcs, u, v):
    return [w for tail, w in arcs if tail == u and (v, w) in arcs]


def overlap(arcs, u, v):
    if u == v:
        return 0, 0
    common = common_neighbours(arcs, u, v)
    return len(common), sum(pair in arcs for pair in combinations(common, 2))


def coefficient(arcs, u, v, lam, normalize):
    if u == v:
        return 0.0
    nodes = [u, v, *common_neighbours(arcs, u, v)]
    edges, size = sum(pair in arcs for pair in combinations(nodes, 2)), len(nodes)
    weight = edges / (size * (size - 1)) * size**lam
    if normalize:
        weight /= sum(coefficient(arcs, w, v, lam, False) for w, head in arcs if head == v)
    return weight
