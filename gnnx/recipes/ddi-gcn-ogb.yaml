# OGB's GCN baseline on ogbl-ddi. OGB clips the gradient of each of three parts; this clips one.
dataset: ogbl-ddi
model: gcn
layers: 2
width: 256
dropout: 0.5
norm: none
skip: none
epochs: 200
eval_every: 5
batch_size: 65536
lr: 0.005
clip: 1
schedule: constant
averaging: 0
link_loss: sampled
