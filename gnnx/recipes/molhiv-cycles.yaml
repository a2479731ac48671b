# A small GIN with cycle counts and return probabilities, and the default for ogbg-molhiv.
# The settings were chosen on validation scores.
dataset: ogbg-molhiv
model: gin
encodings: returns,cycles
return_length: 16
cycle_length: 8
layers: 2
width: 64
dropout: 0.3
skip: add
virtual_node: false
epochs: 28
batch_size: 128
lr: 0.002
schedule: constant
warmup_epochs: 0
averaging: 0.999
eval_every: 2
seeds: 5
published:
  result: ogbg-molhiv ROC-AUC, GIN with cycles and returns
  figure: 0.7972
  deviation: 0.0183
  source: GraphSNN with a virtual node, as the KP-GNN paper quotes it
  target: 0.79
