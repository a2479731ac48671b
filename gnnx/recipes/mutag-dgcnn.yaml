# DGCNN on MUTAG, over ten folds.
dataset: MUTAG
model: dgcnn
encodings: none
layers: 3
width: 32
pooled_nodes: 18
dropout: 0.5
lr: 0.003
schedule: cosine
epochs: 60
batch_size: 32
eval_every: 10
seeds: 3
published:
  result: MUTAG, DGCNN
  figure: 0.84
  deviation: 0.067
  source: RWNN
  reason: >-
    MUTAG has no published folds, so gnnx draws its own. A fold tests 19 graphs and validates on 17,
    and the settings behind the published figures are not known.
