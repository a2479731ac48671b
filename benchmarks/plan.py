"""Which jobs run on which graphs, and how long each row may take."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.compare import Budget
from benchmarks.graphs import BenchGraph, Source, representatives
from benchmarks.jobs import JOBS, Job

HEADLINE = Budget(repeats=1.5, whole=4, limit=60)
BRIEF = Budget(repeats=0.25, whole=0.5, limit=5, longest=30)

# Jobs by the kind of graph. The headline rows get a generous budget in every run.
_HEADLINE_ROWS = {
    "citation": ("anchors", "walks4", "overlap"),
    "dense": ("anchors",),
    "road": ("anchors",),
    "molecules": ("returns", "ego", "cycles6"),
}
_OTHER_DEFAULT_ROWS = {
    "citation": ("pairs",),
    "road": ("walks4", "walks10", "overlap"),
    "social": ("walks6", "cycles5"),
    "molecules": ("overlap", "coefficients"),
}
_OTHER_FULL_ROWS = {
    "citation": ("cycles5",),
    "dense": ("pairs",),
    "road": ("pairs", "cycles5"),
    "social": ("pairs", "coefficients"),
}
_ON_EVERY_GRAPH = ("anchors", "walks4", "walks6", "walks10", "overlap")


@dataclass(frozen=True)
class Plan:
    """The rows of one run. Naming both jobs and graphs runs every combination of them."""

    sources: dict[str, Source]
    full: bool = False
    jobs: tuple[str, ...] = ()
    graphs: tuple[str, ...] = ()

    def _listed(self, name: str, *tables: dict[str, tuple[str, ...]]) -> set[str]:
        kinds = [kind for kind, chosen in representatives(self.sources).items() if chosen == name]
        return {job for table in tables for kind in kinds for job in table.get(kind, ())}

    def _wanted(self, graph: BenchGraph) -> set[str]:
        if self.jobs and self.graphs:
            return set(self.jobs)
        wanted = self._listed(graph.name, _HEADLINE_ROWS, _OTHER_DEFAULT_ROWS)
        if self.full or self.graphs:
            wanted |= self._listed(graph.name, _OTHER_FULL_ROWS) | set(_ON_EVERY_GRAPH)
            if graph.is_collection:
                wanted |= {"returns"}
                wanted |= {"ego", "cycles6"} if graph.is_molecule_like else {"cycles5"}
        return wanted & set(self.jobs or JOBS)

    def among(self, *names: str) -> list[Job]:
        """Those of these jobs that the run asks for."""
        return [JOBS[name] for name in names if name in (self.jobs or JOBS)]

    def representative(self, kind: str) -> BenchGraph:
        return self.sources[representatives(self.sources)[kind]].load()

    def graph_names(self) -> list[str]:
        """The graphs in running order: the representatives first, as they matter most."""
        first = list(representatives(self.sources).values())
        return list(dict.fromkeys(self.graphs or [*first, *(self.sources if self.full else ())]))

    def rows(self, graph: BenchGraph) -> Iterator[tuple[Job, Budget]]:
        wanted, headline = self._wanted(graph), self._listed(graph.name, _HEADLINE_ROWS)
        for name, job in JOBS.items():
            if name in wanted:
                yield job, HEADLINE if name in headline else BRIEF
