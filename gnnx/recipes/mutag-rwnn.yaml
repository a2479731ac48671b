# RWNN on MUTAG, over ten folds. Few epochs are scored, as 17 validation graphs are a noisy guide.
dataset: MUTAG
model: rwnn
encodings: none
width: 32
hidden_graphs: 16
hidden_nodes: 5
walk_steps: 1
dropout: 0.2
lr: 0.01
schedule: cosine
epochs: 250
batch_size: 64
eval_every: 50
seeds: 3
search: {normalize_walks: [false, true]}
published:
  result: MUTAG, RWNN (P = 1)
  figure: 0.892
  deviation: 0.043
  source: RWNN
  target: 0.849
  reason: >-
    MUTAG has no published folds, so gnnx draws its own. A fold tests 19 graphs and validates on 17,
    and the settings behind the published figures are not known.
