# GCA's authors give no settings for Cora, so the rest are GRACE's.
dataset: cora
method: gca
centrality: degree
epochs: 200
seeds: 3
published: {result: "Cora, GCA's probe (degree)"}
