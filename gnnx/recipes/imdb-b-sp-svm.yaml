# The shortest-path kernel under an SVM on IMDB-BINARY, over ten folds.
dataset: IMDB-BINARY
model: sp-svm
encodings: none
published:
  result: IMDB-B, shortest-path kernel
  figure: 0.577
  deviation: 0.041
  source: RWNN
