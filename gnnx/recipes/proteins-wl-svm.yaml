# The WL kernel under an SVM on PROTEINS, over ten folds.
dataset: PROTEINS
model: wl-svm
encodings: none
published:
  result: PROTEINS, WL kernel
  figure: 0.738
  deviation: 0.044
  source: RWNN
