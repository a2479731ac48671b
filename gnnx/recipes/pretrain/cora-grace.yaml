# GRACE with its authors' settings for Cora, which are in defaults.yaml.
dataset: cora
method: grace
epochs: 200
seeds: 3
published:
  result: Cora, GRACE's probe
  figure: 0.833
  source: Zhu et al. 2020
  target: 0.825
  reason: >
    GRACE's figure is a mean over random splits, and ours is on one. Wider layers, a higher
    temperature and averaged weights did not validate clearly better than the authors' settings.
