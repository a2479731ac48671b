# With a constant input, a GCN cannot tell where in the grid a node is.
published:
  result: Grid links, GCN
  reason: >
    With a constant input a GCN sees only degrees. Its score on Grid comes from the ends of a hidden
    edge each lacking a neighbour, which it learns as its training edges are hidden too.
dataset: grid
task: link
split: [0.8, 0.1, 0.1]
split_each_seed: true
model: gcn
layers: 3
width: 32
target_folds: 5
norm: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 60
eval_every: 10
seeds: 10
