# P-GNN with exact distances and a constant input.
published:
  result: Grid links, P-GNN
  figure: 0.94
  deviation: 0.027
  source: You, Ying and Leskovec, 2019
  target: 0.92
  reason: >
    gnnx takes P-GNN's positions from their graph's mean before the cosine, and hides each
    training edge from the distances that predict it.
dataset: grid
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
epochs: 60
eval_every: 10
seeds: 10
