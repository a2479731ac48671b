"""The settings of pre-training."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field
from scipy import sparse

from gnnx.data import Dataset
from gnnx.models.own import OWN_PREFIX
from gnnx.robust.contrastive.importance import CENTRALITIES
from gnnx.settings import Rate, items, named
from gnnx.train.config import Config

METHODS = ("grace", "gca", "groc")
# Where no number of epochs is set, a run takes about this many steps.
_STEPS = 200


def _for_each_view(value: Any) -> list[Any]:
    rates = items(value if isinstance(value, list | tuple) else str(value))
    if len(rates) not in (1, 2):
        raise ValueError(f"Cannot read {value!r} as rates: give one for each view, as in 0.2/0.4.")
    return [rates[0], rates[-1]]


Rates = Annotated[tuple[Rate, Rate], BeforeValidator(_for_each_view)]


class PretrainConfig(Config):
    """The settings of `Config`, and those that docs/pretraining.md explains."""

    recipe_group = "pretrain"

    dataset: Annotated[str, BeforeValidator(str), Field(min_length=1)] = "communities"
    task: Literal["node"] = "node"
    fanout: None = None
    batch_size: int = Field(4096, ge=2)

    method: Annotated[str, named(METHODS, "method")] = "grace"
    embedding_width: int = Field(128, ge=2, le=16384)
    head_width: int = Field(128, ge=1, le=16384)
    temperature: float = Field(0.4, gt=0)
    scale_rows: bool | None = None
    feature_drop: Rates = (0.3, 0.4)
    edge_drop: Rates = (0.2, 0.4)
    edge_insert: Rates = (0.0, 0.0)
    symmetric: bool | None = None
    centrality: Annotated[str, named(CENTRALITIES, "centrality")] | None = None
    both_ends: bool | None = None

    @property
    def title(self) -> str:
        return f"{self.method}-{self.model}"

    @property
    def needs_symmetry(self) -> bool:
        """Whether views must keep or drop the two directions of an edge together."""
        has_own_network = self.entry.network and not self.model.startswith(OWN_PREFIX)
        return bool(self.method == "groc" or self.uses_kernels or has_own_network)

    @property
    def split_name(self) -> str:
        if self.split is None:
            return self.split_file or "the data set's own"
        shares = "/".join(f"{100 * share:g}" for share in self.split)
        drawn = "one for each seed" if self.split_each_seed else f"data_seed {self.data_seed}"
        return f"random {shares}, {drawn}"

    def steps_per_epoch(self, num_nodes: int) -> int:
        """The fewest batches, but none of one node, which would have nothing to contrast with."""
        return max(min(-(-num_nodes // self.batch_size), num_nodes // 2), 1)

    def settled(self, dataset: Dataset) -> Self:
        if "method" in self.search:
            raise ValueError(
                "A search cannot vary method, as each has its own defaults: pre-train with each, "
                "and set the runs side by side with `gnnx report`."
            )
        config = super().settled(dataset)
        values = numeric_features(dataset)
        symmetric = config.symmetric
        if symmetric is None:
            symmetric = any(each.needs_symmetry for each in config.candidates())
        defaults: dict[str, Any] = {
            "scale_rows": bool(sparse.issparse(values) and values.data.min(initial=0) >= 0),
            "symmetric": symmetric,
        }
        if config.method == "gca":
            defaults |= {"centrality": "degree", "both_ends": symmetric}
        update = {key: value for key, value in defaults.items() if getattr(config, key) is None}
        if "epochs" not in config.model_fields_set:
            update["epochs"] = -(-_STEPS // config.steps_per_epoch(dataset.num_nodes))
        config = config.model_copy(update=update)
        for candidate in config.candidates():
            _refuse_conflicts(candidate, dataset)
        return config


def _refuse_conflicts(config: PretrainConfig, dataset: Dataset) -> None:
    if config.method != "gca" and (config.centrality or config.both_ends):
        raise ValueError("centrality and both_ends are GCA's: add --method gca, or leave them out.")
    if config.method != "groc" and any(config.edge_insert):
        raise ValueError("Only GROC inserts edges: add --method groc, or leave edge_insert out.")
    if config.needs_symmetry and not config.symmetric:
        raise ValueError(
            f"{config.method} with this {config.model} needs both directions of each edge: "
            "leave symmetric out."
        )
    if config.method == "gca" and config.symmetric and not config.both_ends:
        raise ValueError("An edge that is dropped whole has no destination: leave both_ends out.")
    if config.scale_rows and numeric_features(dataset) is None:
        raise ValueError(f"{dataset.name} has no numeric features to scale: leave scale_rows out.")


def numeric_features(dataset: Dataset) -> Any:
    """The node features, dense or sparse, unless there are none or they are categories."""
    features = dataset.node_features
    return None if features is None or features.categories else features.values
