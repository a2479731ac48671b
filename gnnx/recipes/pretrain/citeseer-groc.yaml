# GROC's settings are unpublished. Those in defaults.yaml were chosen on validation nodes.
dataset: citeseer
method: groc
epochs: 10
seeds: 1
published: {result: "CiteSeer, GROC's probe"}
