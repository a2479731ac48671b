# GraphSNN over GCN on Cora's standard split. The settings were chosen on validation scores.
dataset: cora
width: 64
norm: none
skip: none
epochs: 200
eval_every: 2
schedule: constant
seeds: 10
model: graphsnn
backbone: gcn
lam: 1
layers: 3
activation: relu
dropout: 0.5
input_dropout: 0.85
lr: 0.005
weight_decay: 0.005
averaging: 0.95
published:
  result: Cora, GraphSNN
  figure: 0.831
  source: the run saved in its authors' notebook
  target: 0.82
  reason: GraphSNN's figure is one run, and its code picks the starting self weight by test accuracy.
