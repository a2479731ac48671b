# OGB's GCN baseline on ogbn-arxiv.
dataset: ogbn-arxiv
model: gcn
layers: 3
width: 256
dropout: 0.5
norm: batch
epochs: 500
lr: 0.01
