# What a run uses for the settings that it is not given. Rules apply from the top, so a later one
# overrides an earlier. A rule applies when every fact under `when` holds; a list means any of.
# A fact is a setting, `metric`, `graphs` (one or many), or true or false: `features` (nodes have
# some), `constant` (the same on all), `molecules` (they are OGB's), `folds`, `large` (over 500,000
# nodes), `sampled` (fanout is set) and `model_named`. `*` stands for any text. `recipe` takes a
# recipe's settings.

- when: {dataset: [communities, email]}  # their constant input says nothing of a node's label
  use: {task: pair}

- when: {task: graph}
  use: {model: gin, layers: 4, width: 128, dropout: 0.2, skip: add, epochs: 60, batch_size: 64,
        schedule: cosine, walk_length: 8, return_length: 16, identity_length: 10, cycle_length: 6}
- when: {dataset: rings}
  use: {model: idgnn-fast, layers: 3, width: 64, dropout: 0.0, epochs: 10, lr: 0.003}
- when: {task: graph, molecules: true}
  use: {width: 96, dropout: 0.15, epochs: 50, lr: 0.002, warmup_epochs: 1, averaging: 0.99,
        eval_every: 2, cycle_length: 8}
- when: {task: graph, molecules: true, model_named: false}
  use: {encodings: [returns, cycles], virtual_node: true}
- when: {task: graph, metric: rmse}  # dropout shifts what batch norm sees, and so the values
  use: {dropout: 0.0}
- when: {task: graph, metric: rmse, molecules: true}
  use: {layers: 3, width: 64, epochs: 60, batch_size: 32, encoding_scale: 0.1}
- when: {task: graph, large: true}
  use: {epochs: 30, batch_size: 128}
- when: {dataset: ogbg-molhiv, model_named: false}
  recipe: molhiv-cycles
- when: {dataset: ogbg-molhiv, model: graphsnn}
  recipe: molhiv-graphsnn
- when: {task: graph, dataset: [MUTAG, PTC_MR, PROTEINS, ENZYMES, NCI1, NCI109, BZR, COX2, DD,
                                IMDB-*, REDDIT-*, COLLAB]}
  use: {layers: 3, width: 32, pooling: sum, lr: 0.005, epochs: 40, eval_every: 2}
- when: {task: graph, dataset: [IMDB-*, REDDIT-*, COLLAB, planted-*]}
  use: {encodings: degree}
- when: {model: [rwnn, dgcnn, diffpool], features: false}
  use: {encodings: degree}
- when: {model: rwnn}
  use: {width: 16, walk_steps: 2, lr: 0.01, epochs: 60}
- when: {task: graph, model: [dgcnn, diffpool, ecc]}
  use: {layers: 3, width: 32, lr: 0.003}
- when: {model: diffpool}
  use: {layers: 2, pooled_nodes: 16}
- when: {task: graph, dataset: [MUTAG, PTC_MR]}  # a few steps an epoch, and few validation graphs
  use: {epochs: 100, eval_every: 20}
- when: {dataset: MUTAG, model: rwnn}
  use: {epochs: 250, eval_every: 50}
- when: {model: "*-svm"}
  use: {encodings: none}

- when: {task: [node, link, pair]}
  use: {model: gcn}
- when: {task: [link, pair], dataset: [grid, communities, email]}
  use: {model: pgnn}
- when: {task: [node, link, pair], model: [graphsnn, idgnn*]}
  use: {backbone: gcn}

- when: {task: node}
  use: {layers: 3, width: 256, dropout: 0.5, lr: 0.01, epochs: 200}
- when: {task: node, features: false}
  use: {width: 64, epochs: 100}
- when: {task: node, dataset: polblogs}
  use: {layers: 2}
- when: {task: node, dataset: [cora, citeseer, pubmed]}
  use: {layers: 2, width: 64, norm: none, dropout: 0.8, input_dropout: 0.7,
        weight_decay: 0.005, encoding_scale: 0.1}
- when: {task: node, dataset: [cora, citeseer, pubmed], backbone: gat}
  use: {heads: 8}
- when: {task: node, dataset: [cora, citeseer, pubmed], model: gat}
  use: {activation: elu, dropout: 0.6, input_dropout: 0.6, attention_dropout: 0.6}
- when: {task: node, dataset: [cora, citeseer, pubmed], backbone: gin}
  use: {dropout: 0.5, lr: 0.003, weight_decay: 0.01}
- when: {task: node, large: true, graphs: one,
         model: [gcn, sage, gat, gin, gatedgcn, ecc, idgnn-fast, graphsnn]}
  use: {fanout: [10]}
- when: {task: node, sampled: true, large: true}
  use: {layers: 2, width: 128, lr: 0.003, epochs: 10, node_vectors: false}

- when: {task: [link, pair]}
  use: {layers: 2, width: 64, dropout: 0.3, norm: none, lr: 0.005, epochs: 100,
        batch_size: 65536, clip: 1.0}
- when: {task: link, dataset: [cora, citeseer, pubmed]}
  use: {dropout: 0.5, input_dropout: 0.5}
- when: {dataset: ogbl-ddi}
  use: {width: 128, dropout: 0.3, skip: add, lr: 0.01, epochs: 20, batch_size: 32768,
        averaging: 0.99}
- when: {task: link, link_loss: squared}
  use: {post_layers: 0}
- when: {dataset: ogbl-ddi, model: gcn}
  use: {link_loss: squared}
- when: {dataset: ogbl-ddi, link_loss: squared}
  recipe: ddi-anchors
- when: {dataset: [ogbl-ddi, ogbg-molhiv]}  # a recipe's seeds are for its published mean
  use: {seeds: 1}
- when: {task: [link, pair], backbone: gin}
  use: {norm: batch}
- when: {task: [node, link, pair], graphs: many}
  use: {batch_size: 32}
- when: {task: node, sampled: true}
  use: {batch_size: 1024}
# Where nodes look alike, even a plain model learns to spot its training edges by their degrees.
- when: {task: link, graphs: many, model: &plain [gcn, sage, gat, gin, gatedgcn, ecc]}
  use: {target_folds: 5}
- when: {task: link, constant: true, model: *plain}
  use: {target_folds: 5}
- when: {task: link, features: false, node_vectors: false, model: *plain}
  use: {target_folds: 5}
- when: {graphs: many}
  use: {pool_anchors: true}

- when: {task: [node, link, pair], model: pgnn}
  use: {layers: 2, width: 32, eval_every: 5}
- when: {task: node, model: pgnn, dataset: [cora, citeseer, pubmed]}
  use: {skip: add, dropout: 0.2, input_dropout: 0.5, weight_decay: 0.0005}
- when: {task: [link, pair], model: pgnn}
  use: {lr: 0.01, schedule: cosine, epochs: 200, eval_every: 10}
- when: {task: link, model: pgnn}  # an epoch has 5 folds
  use: {epochs: 40, eval_every: 5}
- when: {task: [link, pair], model: pgnn, features: false}
  use: {dropout: 0.0}
- when: {task: [link, pair], model: pgnn, dataset: [grid, communities, email]}
  use: {dropout: 0.0, anchor_copies: 4}

- when: {task: node, model: [idgnn, idgnn-plus]}
  use: {width: 64}
- when: {task: [node, link, pair], model: [idgnn, idgnn-plus]}
  use: {eval_every: 5}
- when: {task: graph, model: idgnn-plus}
  use: {layers: 3, width: 64}
- when: {dataset: [scale-free-*, small-world-*]}
  use: {model: idgnn, layers: 3, width: 32, post_layers: 2, norm: batch, skip: none, dropout: 0.0,
        lr: 0.01, schedule: cosine, epochs: 80, batch_size: 8, eval_every: 5, clip: null,
        identity_length: 10}
- when: {dataset: [scale-free*clustering, small-world*clustering], model: idgnn, backbone: sage}
  use: {aggregator: lstm, epochs: 50}  # a mean cannot count the root's neighbours
- when: {dataset: [scale-free-graph-clustering, small-world-graph-clustering]}
  use: {batch_size: 16, epochs: 60}
- when: {dataset: [scale-free-paths, small-world-paths]}
  use: {epochs: 10, batch_size: 2, eval_every: 1}
- when: {dataset: [csl, exp, cexp]}
  use: {model: idgnn-fast, layers: 2, width: 32, dropout: 0.0, lr: 0.005, epochs: 10,
        batch_size: 32, eval_every: 2, walk_length: 10}
- when: {dataset: [csl, exp, cexp], model: idgnn}
  use: {layers: 6, width: 16, skip: none, post_layers: 2, lr: 0.01, batch_size: 16}
- when: {dataset: [csl, exp, cexp], model: idgnn-plus}
  use: {layers: 4, width: 16, lr: 0.01, batch_size: 16}
- when: {dataset: csl}
  use: {epochs: 80}
- when: {dataset: csl, model: idgnn}
  use: {layers: 8, epochs: 100}  # seven layers cannot tell two of the skips apart
