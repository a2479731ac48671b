"""The record of a run, which is what the JSON file holds and what every report is made from."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.graphs import BenchGraph
from benchmarks.verdicts import Record
from gnnx.files import atomic_write

FORMAT = 1

# The fields that tell one record of a section from another, as a label shows them.
_IDENTITY = {"job": "{}", "graph": "{}", "input": "{}", "size": "{:,} edges", "threads": "on {}"}


@dataclass
class Results:
    format: int = FORMAT
    commands: list[str] = field(default_factory=list)
    machine: dict[str, str] = field(default_factory=dict)
    graphs: dict[str, Record] = field(default_factory=dict)
    sections: dict[str, list[Record]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)  # graphs and studies that could not run
    seconds: float = 0.0
    finished: bool = False

    @classmethod
    def load(cls, path: Path) -> "Results":
        stored = json.loads(path.read_text())
        if stored.get("format") != FORMAT:
            raise ValueError(f"{path} is not in results format {FORMAT}; run without --update.")
        return cls(**stored)

    def save(self, path: Path) -> None:
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps(vars(self)))

    def add_graph(self, graph: BenchGraph) -> None:
        self.graphs[graph.name] = {
            "origin": graph.origin,
            "graphs": len(graph.graph_sizes),
            "nodes": graph.num_nodes,
            "edges": graph.num_edges,
            "max_degree": int(graph.degrees.max()),
        }

    def add(self, section: str, record: Record) -> None:
        """Store a record, in the place of an earlier one of the same thing."""
        records = self.sections.setdefault(section, [])
        for place, old in enumerate(records):
            if all(old.get(key) == record.get(key) for key in _IDENTITY):
                records[place] = record
                return
        records.append(record)

    @staticmethod
    def label(section: str, record: Record) -> str:
        """What a record is of."""
        parts = [form.format(record[key]) for key, form in _IDENTITY.items() if key in record]
        return ", ".join(parts if section == "peers" else [section, *parts])

    def records(self) -> Iterator[tuple[str, Record]]:
        for section, records in self.sections.items():
            for record in records:
                yield self.label(section, record), record

    def failures(self) -> list[str]:
        """What makes the run fail: disagreements and errors, but not missed targets."""
        errors = [(label, record.get("error")) for label, record in self.records()]
        return [f"{label}: {error}" for label, error in [*self.errors.items(), *errors] if error]
