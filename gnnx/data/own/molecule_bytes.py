"""The atoms and bonds of RDKit molecules as rows of integers.

Asking RDKit for each property of each atom costs twice as much as parsing the SMILES, so the rows
are decoded in compiled code from the bytes of ``Mol.ToBinary``. Whatever those hold beyond the
plain case, such as atom maps, 255 atoms or another version of the format, is asked for instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gnnx.data.dataset import offsets_of
from gnnx_kernels.runtime.compiler import i64, inline, kernel

ATOM_COLUMNS = (
    *("atomic_num", "chirality", "degree", "formal_charge", "numH", "number_radical_e"),
    *("hybridization", "is_aromatic", "is_in_ring"),
)
BOND_COLUMNS = ("bond_type", "bond_stereo", "is_conjugated")  # which follow its two atoms
_ELEMENT, _CHIRALITY, _DEGREE, _CHARGE, _HYDROGENS, _RADICALS, _HYBRID, _AROMATIC, _RING = range(9)

# The format, as RDKit's MolPickler writes it.
_VERSION, _VERSION_AT, _FIRST_ATOM_AT = 16, 8, 30
_BEGIN_ATOMS, _BEGIN_BONDS, _BEGIN_RINGS = 1, 11, 66
_SP3, _SINGLE = 4, 1  # the values that are left out
_MOST_ATOMS = 255  # beyond that, ids take four bytes
_SLACK = 1024  # more than an atom, a bond or a ring can take


def atoms_and_bonds(
    saved: Sequence[bytes], sizes: np.ndarray, bond_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """RDKit's own values for molecules of these sizes. Bonds number atoms within a molecule."""
    from rdkit import Chem

    first_atoms, first_bonds = offsets_of(sizes), offsets_of(bond_counts)
    atoms = np.zeros((first_atoms[-1], len(ATOM_COLUMNS)), np.int16)
    bonds = np.zeros((first_bonds[-1], 2 + len(BOND_COLUMNS)), np.int32)
    data = np.frombuffer(b"".join([*saved, bytes(_SLACK)]), np.uint8)
    starts, is_plain = offsets_of(np.array([*map(len, saved)])), np.zeros(len(saved), bool)
    _decode_all(data, starts, first_atoms, first_bonds, atoms, bonds, is_plain)
    for index in np.flatnonzero(~is_plain).tolist():
        molecule = Chem.Mol(saved[index])  # type: ignore[call-overload]
        atoms[first_atoms[index] : first_atoms[index + 1]] = [*map(_atom, molecule.GetAtoms())]
        if bond_counts[index]:
            bonds[first_bonds[index] : first_bonds[index + 1]] = [*map(_bond, molecule.GetBonds())]
    return atoms, bonds


def _atom(atom: Any) -> tuple[int, ...]:
    return (
        atom.GetAtomicNum(),
        atom.GetChiralTag(),
        atom.GetTotalDegree(),
        atom.GetFormalCharge(),
        atom.GetTotalNumHs(),
        atom.GetNumRadicalElectrons(),
        atom.GetHybridization(),
        atom.GetIsAromatic(),
        atom.IsInRing(),
    )


def _bond(bond: Any) -> tuple[int, ...]:
    ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
    return *ends, bond.GetBondType(), bond.GetStereo(), bond.GetIsConjugated()


@inline
def _optional(data: np.ndarray, at: int, is_there: int, usual: int) -> tuple[int, int]:
    """A byte that is written only if it is not the usual one, and the place after it."""
    return (i64(data[at]), at + 1) if is_there else (i64(usual), at)


@inline
def _decode_atom(data: np.ndarray, at: int, atom: np.ndarray) -> int:
    """The place after the atom, or -1. A mask says which of its properties follow."""
    atom[_ELEMENT], flags, mask = data[at], data[at + 1], data[at + 2]
    has_isotope = data[at + 3]
    if flags & 0x9F or mask & 1 or has_isotope > 1 or data[at + 4] or data[at + 5]:
        return -1
    atom[_AROMATIC] = flags >> 6
    charge, at = _optional(data, at + 6, mask & 0x02, 0)
    atom[_CHARGE] = charge - 256 * (charge > 127)
    atom[_CHIRALITY], at = _optional(data, at, mask & 0x04, 0)
    atom[_HYBRID], at = _optional(data, at, mask & 0x08, _SP3)
    explicit, at = _optional(data, at, mask & 0x10, 0)
    _, at = _optional(data, at, mask & 0x20, 0)  # the valence
    implicit, at = _optional(data, at, mask & 0x40, 0)
    atom[_RADICALS], at = _optional(data, at, mask & 0x80, 0)
    atom[_DEGREE] = atom[_HYDROGENS] = explicit + (0 if flags & 0x20 else implicit)
    return at + 4 * i64(has_isotope)


@inline
def _decode_bond(data: np.ndarray, at: int, bond: np.ndarray, atoms: np.ndarray) -> int:
    first, second, flags = data[at], data[at + 1], data[at + 2]
    if flags & 0x91 or max(first, second) >= len(atoms):
        return -1
    atoms[first, _DEGREE] += 1
    atoms[second, _DEGREE] += 1
    kind, at = _optional(data, at + 3, flags & 0x08, _SINGLE)
    _, at = _optional(data, at, flags & 0x04, 0)  # the direction in which it was written
    stereo, at = _optional(data, at, flags & 0x02, 0)
    stereo_atoms, at = _optional(data, at, flags & 0x02, 0)
    bond[0], bond[1], bond[2], bond[3], bond[4] = first, second, kind, stereo, flags >> 5 & 1
    return at + stereo_atoms


@inline
def _decode(data: np.ndarray, at: int, stop: int, atoms: np.ndarray, bonds: np.ndarray) -> bool:
    """Whether the molecule is plain. If not, its rows are left unfinished."""
    if data[at + _VERSION_AT] != _VERSION or max(len(atoms), len(bonds)) >= _MOST_ATOMS:
        return False
    at += _FIRST_ATOM_AT
    if data[at - 1] != _BEGIN_ATOMS:
        return False
    for row in range(len(atoms)):
        at = _decode_atom(data, at, atoms[row])
        if not 0 <= at < stop:
            return False
    if data[at] != _BEGIN_BONDS:
        return False
    at += 1
    for row in range(len(bonds)):
        at = _decode_bond(data, at, bonds[row], atoms)
        if not 0 <= at < stop:
            return False
    if data[at] != _BEGIN_RINGS or data[at + 2] or data[at + 3] or data[at + 4]:
        return False
    rings, at = data[at + 1], at + 5
    for _ in range(rings):
        for atom in data[at + 1 : at + 1 + data[at]]:
            if atom >= len(atoms):
                return False
            atoms[atom, _RING] = 1
        at += 1 + i64(data[at])
        if at >= stop:
            return False
    return True


@kernel
def _decode_all(
    data: np.ndarray,
    starts: np.ndarray,
    first_atoms: np.ndarray,
    first_bonds: np.ndarray,
    atoms: np.ndarray,
    bonds: np.ndarray,
    is_plain: np.ndarray,
) -> None:
    for index in range(len(is_plain)):
        own_atoms = atoms[first_atoms[index] : first_atoms[index + 1]]
        own_bonds = bonds[first_bonds[index] : first_bonds[index + 1]]
        is_plain[index] = _decode(data, starts[index], starts[index + 1], own_atoms, own_bonds)
