"""Contrastive pre-training of node encoders: GRACE, GCA and GROC."""

from gnnx.robust.contrastive.config import PretrainConfig
from gnnx.robust.contrastive.network import ContrastiveNetwork
from gnnx.robust.contrastive.run import is_pretrained, load_pretrained, pretrain
from gnnx.robust.contrastive.task import ContrastiveTask

__all__ = [
    "ContrastiveNetwork",
    "ContrastiveTask",
    "PretrainConfig",
    "is_pretrained",
    "load_pretrained",
    "pretrain",
]
