# The graphlet kernel under an SVM on IMDB-BINARY, over ten folds.
dataset: IMDB-BINARY
model: graphlet-svm
encodings: none
published:
  result: IMDB-B, graphlet kernel
  figure: 0.633
  deviation: 0.027
  source: RWNN
