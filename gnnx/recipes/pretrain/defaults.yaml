# What `gnnx pretrain` uses for the settings that it is not given. The rules work as those of
# ../defaults.yaml. The encoder, and the settings of the citation graphs, are GRACE's own.

# No run is this long, so only its last epoch is probed, and no label chooses the encoder.
- when: {}
  use: {model: gcn, layers: 2, width: 256, norm: none, lr: 0.0005, weight_decay: 0.00001,
        eval_every: 1000000}
- when: {model: [graphsnn, "idgnn*"]}
  use: {backbone: gcn}
# These have one constant feature, which would leave only degrees to tell nodes apart.
- when: {dataset: [communities, email, grid]}
  use: {node_vectors: true}

- when: {dataset: [cora, citeseer, pubmed], split_file: none}
  use: {split: [0.1, 0.1, 0.8]}
- when: {dataset: [citeseer, citeseer-npz]}
  use: {width: 512, embedding_width: 256, head_width: 256, activation: prelu, lr: 0.001,
        temperature: 0.9, edge_drop: [0.2, 0.0], feature_drop: [0.3, 0.2]}
- when: {dataset: pubmed}
  use: {width: 512, embedding_width: 256, head_width: 256, lr: 0.001, batch_size: 20000,
        temperature: 0.7, edge_drop: [0.4, 0.1], feature_drop: [0.0, 0.2]}

# GROC's settings are unpublished. These were chosen on validation nodes.
- when: {method: groc}
  use: {batch_size: 256, lr: 0.001, feature_drop: [0.3, 0.0], edge_drop: [0.1, 0.02],
        edge_insert: [0.0, 0.005], temperature: 0.4}
