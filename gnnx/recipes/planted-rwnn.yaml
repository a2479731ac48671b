# RWNN on a planted motif. `python -m benchmarks.planted` runs it on all five.
dataset: planted-caveman
model: rwnn
encodings: degree
width: 8
hidden_graphs: 16
hidden_nodes: 5
walk_steps: 3
normalize_walks: false
dropout: 0.2
lr: 0.01
schedule: cosine
epochs: 100
batch_size: 64
eval_every: 5
seeds: 3
