# molhiv-cycles without its encodings.
dataset: ogbg-molhiv
model: gin
encodings: none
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
  result: ogbg-molhiv ROC-AUC, the same without encodings
  figure: 0.7558
  deviation: 0.0140
  source: OGB's larger GIN
