# The WL kernel under an SVM on IMDB-BINARY, over ten folds.
dataset: IMDB-BINARY
model: wl-svm
encodings: none
published:
  result: IMDB-B, WL kernel
  figure: 0.728
  deviation: 0.045
  source: RWNN
