# GRACE with its authors' settings for Cora, which are in defaults.yaml.
dataset: cora
method: grace
epochs: 200
seeds: 3
published: {result: "Cora, GRACE's probe", figure: 0.833, source: Zhu et al. 2020, target: 0.825}
