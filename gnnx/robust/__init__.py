"""Attacks on node classifiers, and contrastive pre-training that resists them."""
