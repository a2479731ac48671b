def named_edges(graph):
    """The edges by the file's own ids: ordered pairs if directed, else sets."""
    src, dst = (graph.node_ids[ends].tolist() for ends in graph.edges())
    return {pair if graph.directed else frozenset(pair) for pair in zip(src, dst, strict=True)}


def write(folder, content, name="edges.txt"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
