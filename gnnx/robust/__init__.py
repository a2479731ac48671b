"""Attacks on node classifiers, and contrastive pre-training that resists them.

``from gnnx.robust.attack import attack`` and ``from gnnx.robust.contrastive import pretrain`` give
the two commands as functions.
"""
