# GraphSNN with a virtual node on ogbg-molhiv. The settings were chosen on validation scores.
dataset: ogbg-molhiv
model: graphsnn
virtual_node: true
lam: 2
layers: 5
width: 128
dropout: 0.3
skip: add
epochs: 30
batch_size: 128
lr: 0.002
schedule: constant
averaging: 0.999
warmup_epochs: 0
eval_every: 1
