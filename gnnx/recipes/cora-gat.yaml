# GAT on Cora's standard split. The settings were chosen on validation scores.
dataset: cora
width: 64
norm: none
skip: none
epochs: 200
eval_every: 2
schedule: constant
seeds: 10
model: gat
layers: 2
heads: 8
activation: elu
dropout: 0.6
input_dropout: 0.6
attention_dropout: 0.6
lr: 0.01
weight_decay: 0.005
averaging: 0
published:
  result: Cora, GAT
  figure: 0.83
  deviation: 0.007
  source: Velickovic et al., 2018
  target: 0.82
