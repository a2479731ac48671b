# ID-GNN-Full on the class of the distance between two nodes: 0, 1, 2, 3 or more.
dataset: scale-free-paths
model: idgnn
backbone: gin
layers: 3
width: 32
post_layers: 2
norm: batch
skip: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 8
batch_size: 2
seeds: 2
clip: 1.0
published:
  result: Shortest-path class (scale-free), ID-GNN-Full over GIN
  figure: 1.0
  deviation: 0.0
  source: GraphGym
  target: 0.98
  reason: >-
    ID-GNN's published figures are validation scores on its authors' own random graphs; ours are
    test scores on graphs drawn anew. Its code colours the receiver in SAGE and GIN, where gnnx
    colours the sender, so that three layers see a triangle.
