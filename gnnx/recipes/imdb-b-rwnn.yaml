# RWNN on IMDB-BINARY with degrees as features, over the ten folds of Errica et al.
dataset: IMDB-BINARY
model: rwnn
encodings: degree
width: 8
hidden_graphs: 16
hidden_nodes: 5
walk_steps: 2
dropout: 0.2
lr: 0.01
schedule: cosine
epochs: 50
batch_size: 64
eval_every: 2
seeds: 3
search: {normalize_walks: [false, true]}
published:
  result: IMDB-B, RWNN (P = 2)
  figure: 0.706
  deviation: 0.044
  source: RWNN
  target: 0.662
