# ogbl-ddi by least squares over every pair, from learned vectors and anchor distances.
# The settings were chosen on validation scores.
dataset: ogbl-ddi
model: gcn
encodings: anchors
anchor_copies: 4
encoding_scale: 0.1
link_loss: squared
target_folds: 5
layers: 1
post_layers: 1
width: 256
norm: none
skip: add
dropout: 0.27
vector_rate: 100
epochs: 60
batch_size: 262144
lr: 0.001
schedule: cosine
warmup_epochs: 2
clip: 1
averaging: 0.9
eval_every: 10
seeds: 5
published:
  result: ogbl-ddi, least squares with anchor distances
  figure: 0.8239
  deviation: 0.0437
  source: OGB leaderboard
  target: 0.70
  reason: >-
    The published ddi figure is for another model, a 500-wide GraphSAGE with anchor distances as
    pair features, trained for 500 epochs.
