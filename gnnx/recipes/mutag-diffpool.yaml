# DiffPool on MUTAG, over ten folds.
dataset: MUTAG
model: diffpool
encodings: none
layers: 2
width: 32
pooled_nodes: 8
norm: batch
pooling: sum
dropout: 0.2
lr: 0.003
schedule: cosine
epochs: 60
batch_size: 32
eval_every: 10
seeds: 3
published:
  result: MUTAG, DiffPool
  figure: 0.798
  deviation: 0.071
  source: RWNN
  reason: >-
    MUTAG has no published folds, so gnnx draws its own. A fold tests 19 graphs and validates on 17,
    and the settings behind the published figures are not known.
