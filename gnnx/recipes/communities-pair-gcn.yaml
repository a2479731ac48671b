# With a constant input, a GCN cannot tell two alike communities apart.
published:
  result: Communities pairs, GCN
dataset: communities
task: pair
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
