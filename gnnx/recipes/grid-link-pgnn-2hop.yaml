# P-GNN's fast form: anchors beyond two hops are out of reach.
published:
  result: Grid links, P-GNN 2-hop
dataset: grid
task: link
split: [0.8, 0.1, 0.1]
split_each_seed: true
model: pgnn
layers: 2
width: 32
anchor_copies: 1
max_hops: 2
target_folds: 5
norm: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 60
eval_every: 10
seeds: 10
