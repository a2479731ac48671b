# P-GNN with exact distances and a constant input.
published:
  result: Communities links, P-GNN
  figure: 0.985
  deviation: 0.008
  source: You, Ying and Leskovec, 2019
  target: 0.98
  reason: >
    gnnx takes P-GNN's positions from their graph's mean before the cosine, and hides each
    training edge from the distances that predict it.
dataset: communities
task: link
split: [0.8, 0.1, 0.1]
split_each_seed: true
model: pgnn
layers: 2
width: 32
anchor_copies: 1
target_folds: 5
norm: none
dropout: 0.0
lr: 0.01
schedule: cosine
epochs: 40
eval_every: 10
seeds: 10
