# ddi-anchors without its encodings.
dataset: ogbl-ddi
model: gcn
encodings: none
link_loss: squared
target_folds: 5
layers: 1
post_layers: 1
width: 256
norm: none
skip: add
dropout: 0.27
vector_rate: 100
epochs: 60
batch_size: 262144
lr: 0.001
schedule: cosine
warmup_epochs: 2
clip: 1
averaging: 0.9
eval_every: 10
seeds: 5
published:
  result: ogbl-ddi, least squares with no encodings
