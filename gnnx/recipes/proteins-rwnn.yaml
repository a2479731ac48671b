# RWNN on PROTEINS, over the ten folds of Errica et al.
dataset: PROTEINS
model: rwnn
encodings: none
width: 16
hidden_graphs: 16
walk_steps: 1
normalize_walks: false
dropout: 0.2
lr: 0.01
schedule: cosine
epochs: 50
batch_size: 64
eval_every: 2
seeds: 3
search: {hidden_nodes: [5, 10]}
published:
  result: PROTEINS, RWNN (P = 1)
  figure: 0.747
  deviation: 0.033
  source: RWNN
  target: 0.714
