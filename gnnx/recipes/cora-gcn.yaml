# GCN on Cora's standard split. The settings were chosen on validation scores.
dataset: cora
width: 64
norm: none
skip: none
epochs: 200
eval_every: 2
schedule: constant
seeds: 10
model: gcn
layers: 2
activation: relu
dropout: 0.8
input_dropout: 0.8
lr: 0.003
weight_decay: 0.008
averaging: 0.9
published:
  result: Cora, GCN
  figure: 0.815
  source: Kipf and Welling, 2017, as quoted in DGL's example
  target: 0.81
