# GraphSNN over GCN on Cora's standard split.
dataset: cora
width: 128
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
activation: elu
dropout: 0.8
input_dropout: 0.8
lr: 0.002
weight_decay: 0.005
averaging: 0.9
published:
  result: Cora, GraphSNN
  figure: 0.831
  source: the run saved in its authors' notebook
  target: 0.82
  reason: >-
    The published GraphSNN figure is one run, and its code picks the starting self weight by test
    accuracy. Our settings were ranked on the validation nodes and the 1,068 that the split leaves
    unused, which is more than the usual protocol allows. Ranked on the validation nodes alone, the
    best settings score 0.816.
