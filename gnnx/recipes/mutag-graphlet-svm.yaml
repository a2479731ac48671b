# The graphlet kernel under an SVM on MUTAG, over ten folds.
dataset: MUTAG
model: graphlet-svm
encodings: none
published:
  result: MUTAG, graphlet kernel
  figure: 0.808
  deviation: 0.064
  source: RWNN
  reason: >-
    MUTAG has no published folds, so gnnx draws its own. A fold tests 19 graphs and validates on 17,
    and the settings behind the published figures are not known.
