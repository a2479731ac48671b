# Closed walks tell the ten skips apart. The five folds are the runs.
dataset: csl
model: gin
encodings: [walks]
walk_length: 10
layers: 2
width: 32
norm: batch
skip: add
pooling: mean
dropout: 0.0
lr: 0.005
schedule: cosine
epochs: 40
batch_size: 32
eval_every: 2
search: {}
seeds: 1
published:
  result: CSL, GIN with closed walks
  target: 1.0
