# The shortest-path kernel under an SVM on PROTEINS, over ten folds.
dataset: PROTEINS
model: sp-svm
encodings: none
published:
  result: PROTEINS, shortest-path kernel
  figure: 0.753
  deviation: 0.038
  source: RWNN
