# With a constant input, a GCN cannot tell where in the grid a node is.
published:
  result: Grid links, GCN
dataset: grid
task: link
split: [0.8, 0.1, 0.1]
split_each_seed: true
model: gcn
layers: 3
width: 32
norm: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 200
eval_every: 10
seeds: 10
