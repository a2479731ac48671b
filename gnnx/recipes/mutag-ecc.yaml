# ECC on MUTAG, over ten folds. It reads the bond types.
dataset: MUTAG
model: ecc
encodings: none
layers: 3
width: 32
norm: batch
skip: none
pooling: sum
dropout: 0.2
lr: 0.003
schedule: cosine
epochs: 60
batch_size: 32
eval_every: 10
seeds: 3
published:
  result: MUTAG, ECC
  figure: 0.754
  deviation: 0.062
  source: RWNN
  reason: >-
    gnnx's ECC reads the bond types and has no coarsening between layers, so it is not the published
    network. The folds are gnnx's own too.
