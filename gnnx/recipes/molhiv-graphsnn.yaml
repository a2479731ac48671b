dataset: ogbg-molhiv
model: graphsnn
virtual_node: true
