# GCA's authors give no settings for CiteSeer, so the rest are GRACE's.
dataset: citeseer
method: gca
centrality: degree
epochs: 200
seeds: 1
published: {result: "CiteSeer, GCA's probe (degree)"}
