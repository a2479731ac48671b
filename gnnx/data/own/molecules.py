"""SMILES to graphs with OGB's atom and bond features, and their split by scaffold."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from gnnx.data.dataset import PARTS, Split, offsets_of, undirected
from gnnx.data.ogb_package import ogb_module
from gnnx.progress import progress_bar
from gnnx.transforms.cache import Arrays, cached

# Part of the cache key: raise it when the same SMILES would give other arrays.
_VERSION = 1
# OGB's name for each column, and the method of RDKit's atom or bond that gives it.
_ATOM_COLUMNS = {
    "atomic_num": "GetAtomicNum",
    "chirality": "GetChiralTag",
    "degree": "GetTotalDegree",
    "formal_charge": "GetFormalCharge",
    "numH": "GetTotalNumHs",
    "number_radical_e": "GetNumRadicalElectrons",
    "hybridization": "GetHybridization",
    "is_aromatic": "GetIsAromatic",
    "is_in_ring": "IsInRing",
}
_BOND_COLUMNS = {
    "bond_type": "GetBondType",
    "bond_stereo": "GetStereo",
    "is_conjugated": "GetIsConjugated",
}
_BOND_ENDS = ("GetBeginAtomIdx", "GetEndAtomIdx")


def parse_molecules(smiles: Sequence[str], with_scaffolds: bool) -> Arrays:
    """The packed graphs of the strings that RDKit reads.

    `graph_sizes` has 0 for each of the others. `scaffold` numbers the scaffolds of those it reads.
    """
    if find_spec("rdkit") is None:
        raise ValueError("Reading SMILES needs RDKit: install it with pip install rdkit.")
    import rdkit

    key = (_VERSION, rdkit.__version__, with_scaffolds, "\0".join(smiles).encode())
    return cached("molecules", key, lambda: _parse(smiles, with_scaffolds))


def distinct_molecules(smiles: Sequence[str]) -> np.ndarray:
    """Number readable SMILES so that all spellings of one molecule get one number."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        return pd.factorize(np.array([Chem.CanonSmiles(text) for text in smiles], object))[0]


def scaffold_splits(scaffold: np.ndarray, count: int) -> Iterator[Split]:
    """First OGB's 80/10/10 split, largest scaffold first; then some with ties in random order."""
    sizes, total = np.bincount(scaffold), len(scaffold)
    for attempt in range(count):
        ties = (
            np.random.default_rng(attempt).permutation(len(sizes))
            if attempt
            else np.arange(len(sizes))
        )
        part_of, filled = np.full(len(sizes), 2), [0, 0]
        for group in np.lexsort((ties, sizes))[::-1].tolist():
            if filled[0] + sizes[group] <= 0.8 * total:
                part_of[group] = 0
            elif sum(filled) + sizes[group] <= 0.9 * total:
                part_of[group] = 1
            else:
                continue
            filled[part_of[group]] += sizes[group]
        yield {part: np.flatnonzero(part_of[scaffold] == i) for i, part in enumerate(PARTS)}


def _parse(smiles: Sequence[str], with_scaffolds: bool) -> Arrays:
    from rdkit import Chem, rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    options: Any = Chem.SmilesParserParams()
    options.parseName = False  # or "C CO" would be methane, named CO
    sizes, bond_counts = np.zeros((2, len(smiles)), np.int64)
    scaffolds = []
    of_atoms = {getattr(Chem.Atom, name): array("i") for name in _ATOM_COLUMNS.values()}
    of_bonds = {
        getattr(Chem.Bond, name): array("i") for name in (*_BOND_ENDS, *_BOND_COLUMNS.values())
    }
    with rdBase.BlockLogs(), progress_bar("Reading SMILES") as report:
        for row, text in enumerate(smiles):
            molecule = Chem.MolFromSmiles(text, options) if text.isascii() else None
            if molecule is None or not molecule.GetNumAtoms():
                continue
            sizes[row], bond_counts[row] = molecule.GetNumAtoms(), molecule.GetNumBonds()
            # RDKit has no call for a whole column, and its GetAtoms loops in Python.
            _extend(of_atoms, map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
            _extend(of_bonds, map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
            if with_scaffolds:
                scaffolds.append(MurckoScaffoldSmiles(mol=molecule, includeChirality=True))
            report(row / len(smiles))
    atoms, bonds = (np.array([*each.values()], np.int32).T for each in (of_atoms, of_bonds))
    ends = bonds[:, :2] + np.repeat(offsets_of(sizes)[:-1], bond_counts)[:, None]
    src, dst, rows = undirected(ends[:, 0], ends[:, 1], int(sizes.sum()))
    enums = {
        "chirality": Chem.ChiralType,
        "hybridization": Chem.HybridizationType,
        "bond_type": Chem.BondType,
        "bond_stereo": Chem.BondStereo,
    }
    return {
        "src": src,
        "dst": dst,
        "graph_sizes": sizes,
        "atoms": _as_ogb(atoms, _ATOM_COLUMNS, enums),
        "bonds": _as_ogb(bonds[rows, 2:], _BOND_COLUMNS, enums),
        "scaffold": pd.factorize(np.array(scaffolds, object))[0],
    }


def _extend(columns: dict[Callable[[Any], int], array], items: Iterable[Any]) -> None:
    items = list(items)
    for method, column in columns.items():
        column.extend(map(method, items))


def _as_ogb(raw: np.ndarray, lists: Iterable[str], enums: dict[str, Any]) -> np.ndarray:
    """Each value's place in OGB's list for its column, or the last place if it is not there."""
    features = ogb_module("utils/features.py")
    ids = np.empty(raw.shape, np.uint8)
    for column, name in enumerate(lists):
        allowed = features.allowable_features[f"possible_{name}_list"]
        codes, values = pd.factorize(raw[:, column])
        known = [str(enums[name].values[v]) if name in enums else v for v in values.tolist()]
        ids[:, column] = np.array([features.safe_index(allowed, v) for v in known], np.uint8)[codes]
    return ids
