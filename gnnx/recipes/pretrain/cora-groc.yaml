# GROC's settings are unpublished. Those in defaults.yaml were chosen on validation nodes.
dataset: cora
method: groc
epochs: 15
seeds: 3
published: {result: "Cora, GROC's probe"}
