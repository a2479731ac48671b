# Are two people in one department? P-GNN with exact distances and a constant input.
published:
  result: Email pairs, P-GNN
  figure: 0.64
  deviation: 0.029
  source: You, Ying and Leskovec, 2019
  reason: >
    gnnx takes P-GNN's positions from their graph's mean before the cosine, uses no dropout, and
    ranks the test pairs of all seven graphs together, where the paper's code averages over
    graphs.
dataset: email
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
epochs: 300
eval_every: 10
seeds: 10
