# Closed walks tell the satisfiable formulas from the others.
dataset: exp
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
epochs: 10
batch_size: 32
eval_every: 2
search: {}
seeds: 2
published:
  result: EXP, GIN with closed walks
  target: 1.0
