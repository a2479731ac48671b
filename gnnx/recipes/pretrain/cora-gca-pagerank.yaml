# GCA's authors give no settings for Cora, so the rest are GRACE's.
dataset: cora
method: gca
centrality: pagerank
epochs: 200
seeds: 1
published: {result: "Cora, GCA's probe (PageRank)"}
