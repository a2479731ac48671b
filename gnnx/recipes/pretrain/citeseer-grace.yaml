# GRACE with its authors' settings for CiteSeer, which are in defaults.yaml.
dataset: citeseer
method: grace
epochs: 200
seeds: 3
published: {result: "CiteSeer, GRACE's probe", figure: 0.721, source: Zhu et al. 2020, target: 0.7}
