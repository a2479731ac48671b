# The graphlet kernel under an SVM on PROTEINS, over ten folds.
dataset: PROTEINS
model: graphlet-svm
encodings: none
published:
  result: PROTEINS, graphlet kernel
  figure: 0.716
  deviation: 0.031
  source: RWNN
