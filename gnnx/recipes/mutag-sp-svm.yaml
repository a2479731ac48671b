# The shortest-path kernel under an SVM on MUTAG, over ten folds.
dataset: MUTAG
model: sp-svm
encodings: none
published:
  result: MUTAG, shortest-path kernel
  figure: 0.802
  deviation: 0.065
  source: RWNN
  reason: >-
    MUTAG has no published folds, so gnnx draws its own. A fold tests 19 graphs and validates on 17,
    and the settings behind the published figures are not known.
