# Are two nodes in one community? P-GNN with exact distances and a constant input.
published:
  result: Communities pairs, P-GNN
  figure: 1.0
  deviation: 0.001
  source: You, Ying and Leskovec, 2019
  target: 0.99
dataset: communities
task: pair
split: [0.8, 0.1, 0.1]
split_each_seed: true
model: pgnn
layers: 2
width: 32
anchor_copies: 1
norm: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 200
eval_every: 10
seeds: 10
