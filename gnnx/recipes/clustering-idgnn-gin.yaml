# ID-GNN-Full over GIN on the class of a node's clustering coefficient.
dataset: scale-free-clustering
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
epochs: 40
batch_size: 8
eval_every: 5
seeds: 2
published:
  result: Node clustering class (scale-free), ID-GNN-Full over GIN
  figure: 0.716
  deviation: 0.010
  source: GraphGym
  target: 0.95
  reason: >-
    ID-GNN's published figures are validation scores on its authors' own random graphs; ours are
    test scores on graphs drawn anew. Its code colours the receiver in SAGE and GIN, where gnnx
    colours the sender, so that three layers see a triangle.
