# The control for exp-gin-walks.
dataset: exp
model: gin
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
  result: EXP, GIN
  reason: 1-WL cannot tell the classes apart, so GIN is at chance (0.1 on CSL, 0.5 on EXP).
