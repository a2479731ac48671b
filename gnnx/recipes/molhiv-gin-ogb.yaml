# OGB's GIN baseline on ogbg-molhiv. Add --set virtual_node=true for its other form.
dataset: ogbg-molhiv
model: gin
layers: 5
width: 300
dropout: 0.5
skip: none
virtual_node: false
epochs: 100
batch_size: 32
lr: 0.001
schedule: constant
averaging: 0
warmup_epochs: 0
eval_every: 1
