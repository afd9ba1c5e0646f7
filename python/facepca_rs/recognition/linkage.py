"""Groups embeddings by average linkage, without a table of all pairs."""

import heapq

import numpy as np

from .._base.progress import step
from .._base.types import Array
from ..primitives import nearest

#: The groups that each one is compared with in a round. Later rounds find the merges that these miss.
_NEIGHBOURS = 8


def average_linkage(vectors: Array, least_similarity: float) -> Array:
    """Each vector's group, the largest being 0. No vector may be longer than 1.

    Two groups merge, the most alike first, while the mean product of their vectors reaches ``least_similarity``.
    That mean is the product of the groups' mean vectors, so a group is all in its mean and its size.
    """
    means, sizes = vectors.astype(np.float32), np.ones(len(vectors), int)
    parents, active = np.arange(len(vectors)), np.arange(len(vectors))
    while len(active) > 1:
        with step("Grouping", len(vectors) - len(active), len(vectors)):
            pairs, similarities = _likest(means[active])
        is_near = similarities >= least_similarity
        pairs = active[pairs[is_near]]
        if not _merge(pairs, similarities[is_near], means, sizes, parents, least_similarity):
            break
        # A merge brings no group nearer than the nearer of its parts, so whoever has no partner now never will.
        active = np.unique(pairs)
        active = active[parents[active] == active]
    while (parents != parents[parents]).any():
        parents = parents[parents]
    _, first, groups, counts = np.unique(parents, return_index=True, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.lexsort((first, -counts)))[groups])


def _likest(means: Array) -> tuple[Array, Array]:
    """Pairs of each mean with those of the largest products. One more coordinate makes these the nearest."""
    squares = np.square(means, dtype=float).sum(axis=1)
    on_sphere, flat = (
        np.c_[means, last].astype(np.float32) for last in (np.sqrt(np.maximum(1 - squares, 0)), 0 * squares)
    )
    distances, others = nearest(on_sphere, flat, min(_NEIGHBOURS + 1, len(means)))
    own = np.broadcast_to(np.arange(len(means))[:, None], others.shape)
    return np.stack([own, others], axis=-1)[own != others], ((1 + squares[:, None] - distances**2) / 2)[own != others]


def _merge(pairs: Array, similarities: Array, means: Array, sizes: Array, parents: Array, least: float) -> bool:
    """An entry's similarity is an upper bound once a group has grown, so it is measured again when its turn comes."""
    leaders, has_merged = parents.tolist(), False

    def leader(member: int) -> int:
        while leaders[member] != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return int(member)

    queue = list(zip((-similarities).tolist(), *pairs.T.tolist(), strict=True))
    heapq.heapify(queue)
    while queue:
        a, b = map(leader, heapq.heappop(queue)[1:])
        if a == b or (similarity := float(means[a] @ means[b])) < least:
            continue
        if queue and similarity < -queue[0][0] - 1e-5:
            heapq.heappush(queue, (-similarity, a, b))
            continue
        means[a] += (means[b] - means[a]) * (sizes[b] / (sizes[a] + sizes[b]))
        sizes[a], leaders[b], has_merged = sizes[a] + sizes[b], a, True
    parents[:] = leaders
    return has_merged
