"""Tables of SMILES, and the rules for labels and splits that all own data share."""

import json

import numpy as np
import pytest
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from gnnx.data import as_dataset, load_dataset, load_structure
from gnnx.data.catalog import find_source
from gnnx.data.ogb_package import ogb_module
from gnnx.precompute import precompute
from tests.data import tables

ROWS = np.arange(80)


def read(tmp_path, frame, **options):
    return as_dataset(tables.write(tmp_path / "table.csv", frame), **options)


def bare(**columns):
    return tables.molecules().drop(columns="activity").assign(**columns)


def test_features_are_those_of_ogb(tmp_path):
    frame = tables.molecules()
    odd = ["C", "[Na+].[Cl-]", "F/C=C\\[C@@H](N)C#N", "[Fe+6]", "*C[CH2]", "FS(F)(F)(F)(F)F"]
    odd += ["[2H]O[13CH3]", "[H][H]", "N->[Pt@SP1](Cl)(Cl)<-N", "C12C3C4C1C5C2C3C45", "[O-][N+]#C"]
    odd += ["[CH3:7]c1cc[nH]c1", "C" * 254, "C1" + "C" * 300 + "1", "C/C=C/C=C\\C", "C$C"]
    frame.loc[: len(odd) - 1, "smiles"] = odd
    data, ogb = read(tmp_path, frame), ogb_module("utils/features.py")
    atoms, bonds = [], {}
    for molecule in map(Chem.MolFromSmiles, frame["smiles"]):
        for bond in molecule.GetBonds():
            u, v = len(atoms) + bond.GetBeginAtomIdx(), len(atoms) + bond.GetEndAtomIdx()
            bonds[u, v] = bonds[v, u] = ogb.bond_to_feature_vector(bond)
        atoms += map(ogb.atom_to_feature_vector, molecule.GetAtoms())
    assert data.node_features.values.tolist() == atoms
    ends = zip(data.src.tolist(), data.dst.tolist(), strict=True)
    assert dict(zip(ends, data.edge_features.values.tolist(), strict=True)) == bonds


def test_no_scaffold_is_in_two_parts(tmp_path):
    data, frame = read(tmp_path, tables.molecules()), tables.molecules()
    parts = [set(map(MurckoScaffoldSmiles, frame["smiles"][ids])) for ids in data.split.values()]
    assert ([*map(len, parts)], len(set.union(*parts))) == ([16, 2, 2], 20)
    assert (data.metric, data.classes) == ("rocauc", ("inactive", "active"))
    np.testing.assert_array_equal(data.labels[:, 0], ROWS % 2)


def test_a_split_that_cannot_be_scored_is_replaced_and_says_so(tmp_path):
    assert "in random order" in read(tmp_path, bare(y=ROWS // 20 % 2)).notes[-1]
    chains = bare(y=ROWS % 2).assign(smiles=["C" * (row + 2) for row in ROWS])
    assert "at random" in read(tmp_path, chains).notes[-1]


def test_a_repeated_molecule_is_never_split_at_random_and_is_reported_in_a_given_split(tmp_path):
    smiles = ["O" + "C" * (row // 2 + 2) if row % 2 else "C" * (row // 2 + 2) + "O" for row in ROWS]
    data = read(tmp_path, bare(y=ROWS // 2 % 2).assign(smiles=smiles))
    assert [*map(len, data.split.values())] == [64, 8, 8]
    assert all(set(ids) == set(ids ^ 1) for ids in data.split.values())
    frame = tables.molecules().assign(split=np.where(ROWS < 60, "train", "test"))
    frame.loc[77:, "smiles"] = frame["smiles"][:3].tolist()
    frame.loc[50:59, "split"] = "valid"
    assert read(tmp_path, frame).notes[-1].startswith("3 test SMILES are trained on too")


@pytest.mark.parametrize("text", ["O water\nCC(=O)O\tacetic acid\n\nCCN\n", "O\nCC(=O)O\nCCN"])
def test_smiles_without_a_header(tmp_path, text):
    (tmp_path / "new.smi").write_text(text)
    assert load_structure("new.smi").graph_sizes.tolist() == [1, 4, 3]
    ids = find_source("new.smi").new_input({}).graphs.ids
    names = {"name": ["water", "acetic acid", ""]} if "water" in text else {}
    assert {k: v.tolist() for k, v in ids.items()} == {"smiles": ["O", "CC(=O)O", "CCN"], **names}


def test_rows_that_do_not_parse_are_reported_by_line(tmp_path):
    frame = tables.molecules()
    frame.loc[[0, 3, 5, 9], "smiles"] = ["C1CC", "", "C CO", "CCé"]
    frame.loc[4, "mol_id"] = "two\nlines"
    path = tmp_path / "table.csv"
    path.write_text("A title\n\n" + frame.to_csv(index=False), encoding="utf-8")
    data = load_dataset(path)
    assert "4 of 80 rows, on lines 4, 7, 10, 14." in data.notes[0]
    np.testing.assert_array_equal(data.labels[:, 0], np.delete(ROWS, [0, 3, 5, 9]) % 2)
    for kernel in ("walks", "anchors"):
        precompute(path, kernel, tmp_path / "out.npz")
        with np.load(tmp_path / "out.npz") as arrays:
            assert arrays["graph_sizes"][:5].tolist() == [0, 7, 9, 0, 7]


SAVED = {
    "semicolons": lambda f: f.to_csv(index=False, sep=";", decimal=",").encode(),
    "quoted decimal commas": lambda f: f.to_csv(index=False, decimal=",").encode(),
    "tabs": lambda f: f.to_csv(index=False, sep="\t").encode(),
    "BOM and CRLF": lambda f: f.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "capitals": lambda f: f.rename(columns=str.upper).to_csv(index=False).encode(),
    "row numbers": lambda f: f.to_csv().encode(),
    "title": lambda f: f"SMILES of 2024,,\n\n{f.to_csv(index=False)}".encode(),
    "empty rows": lambda f: f.to_csv(index=False).replace("\n", "\n,,\n\n").encode(),
    "trailing commas": lambda f: f.to_csv(index=False).replace("\n", ",\n").encode(),
    "padding": lambda f: f.to_csv(index=False).replace(",", " , ").encode(),
    "joined": lambda f: (f[:9].to_csv(index=False) + f[9:].to_csv(index=False)).encode(),
    **{
        word: lambda f, word=word: f.to_csv(index=False, na_rep=word).encode()
        for word in ("NA", "n/a", "#N/A", "None", "-")
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_people_save_them(tmp_path, way):
    frame = bare(logp=np.where(ROWS % 7, ROWS / 4 - 3.1, np.nan).round(2))
    (tmp_path / "saved.csv").write_bytes(SAVED[way](frame))
    saved = load_dataset("saved.csv")
    tables.assert_same(saved, read(tmp_path, frame))
    np.testing.assert_allclose(saved.labels[:, 0], frame["logp"], rtol=1e-6)


@pytest.mark.parametrize(
    ("columns", "metric", "classes", "first"),
    [
        ({"p": ROWS % 2 * 2 - 1}, "rocauc", ("-1", "1"), [0]),
        ({"p": ROWS % 2 == 0}, "rocauc", ("False", "True"), [1]),
        ({"p": np.resize(["Yes", "no", "yes", "yes"], 80)}, "rocauc", ("no", "yes"), [1]),
        ({"p": np.resize(["+", "-"], 80)}, "rocauc", ("-", "+"), [1]),
        ({"p": np.resize(["Na", "K", "Li", "NA"], 80)}, "acc", ("K", "Li", "Na"), [2]),
        ({"p": ROWS % 3 + 1}, "acc", ("1", "2", "3"), [0]),
        ({"p": np.resize(["mild", "none", "bad", "NA"], 80)}, "acc", ("bad", "mild", "none"), [1]),
        ({"p": ROWS % 9 * 10 + 5}, "rmse", (), [5]),
        ({"a": ROWS % 2, "b": np.resize([1, 0, np.nan], 80)}, "rocauc", (), [0, 1]),
        ({"fold_change": ROWS / 8, "refractive index": ROWS / 7}, "rmse", (), [0, 0]),
        ({"label": ROWS % 2, "weight": ROWS / 3}, "rocauc", ("0", "1"), [0]),
    ],
)
def test_the_kind_of_labels_is_inferred(tmp_path, columns, metric, classes, first):
    data = read(tmp_path, bare(**columns))
    assert (data.metric, data.classes, data.labels[0].tolist()) == (metric, classes, first)


@pytest.mark.parametrize("mark", [-1, -999])
@pytest.mark.parametrize("names", [["p"], ["p", "q"]])
def test_a_mark_for_unknown_is_not_taken_for_a_value(tmp_path, mark, names):
    with pytest.raises(ValueError, match=f"has {mark} beside 0 to 1, which may mean unknown"):
        read(tmp_path, bare(**dict.fromkeys(names, np.resize([0, 1, mark], 80))))


def test_ids_and_constants_never_become_labels(tmp_path):
    ids = {"num": ROWS, "PubChem CID": ROWS % 40, "catalogue": ROWS**2 + 7, "batch": 3}
    ids |= {"cas": [f"{row}-00-1" for row in ROWS], "trade": [f"Drug {row}" for row in ROWS]}
    data = read(tmp_path, bare(**ids, p_np=ROWS % 2))
    assert [label["name"] for label in data.schema["labels"]] == ["p_np"]
    with pytest.raises(ValueError, match=r"no column among .* labels=NAME"):
        read(tmp_path, bare(**ids))


def test_settings_choose_the_labels_and_their_kind(tmp_path):
    frame = bare(Active=ROWS % 2, grade=ROWS % 3)
    with pytest.raises(ValueError, match="several kinds"):
        read(tmp_path, frame)
    assert read(tmp_path, frame, labels="active", metric="ap").metric == "ap"
    assert read(tmp_path, frame, labels=["grade"], metric="rmse").classes == ()
    with pytest.raises(ValueError, match="has 3 values, but rocauc needs two"):
        read(tmp_path, frame, labels="grade", metric="rocauc")
    with pytest.raises(ValueError, match="'grades': choose from mol_id, Active, grade"):
        read(tmp_path, frame, labels="grades")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (">10", "line 7: '>10' in 'p' is not a plain number"),
        ("n.t.", "line 7: 'n.t.' in 'p' is not a plain number"),
        ("1,234", "line 7: '1,234' in 'p' may have a thousands separator"),
        ("inf", "line 7: 'inf' in 'p'"),
        ("1e300", "line 7: .* too large"),
    ],
)
def test_a_label_that_is_no_number_is_named_with_its_line(tmp_path, cell, message):
    frame = bare(p=(ROWS / 4).astype(str).astype(object))
    frame.loc[5, "p"] = cell
    with pytest.raises(ValueError, match=message):
        read(tmp_path, frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"CCO,1\nCCC,0\n", "no row near the top names a smiles column"),
        (b"smiles,y\n", "no rows below its header"),
        (b"smiles,y\nCCO,1\nCCC,0,5\n", "line 3: the row has more cells"),
        (b'smiles,y\nCCO,1\n"CCC,0\n', "line 3: a quote is never closed"),
        (b"smiles,y,y\nCCO,1,0\n", "two columns are called 'y'"),
        (b"smiles_1,smiles_2,y\nCCO,CC,1\n", "call the one to use smiles"),
        (
            b"smiles,name,y\nCCO,\xe9thanol,1\n",
            r"line 2: the text is not UTF-8; save it as UTF-8 text\.$",
        ),
        (b"smiles,y\nethanol,1\n", "RDKit can read no row"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "bad.csv").write_bytes(text)
    with pytest.raises(ValueError, match=message):
        load_dataset("bad.csv")


PART = np.repeat([2, 0, 1, -1], [10, 50, 10, 10])


@pytest.mark.parametrize(
    "columns",
    [
        {"split": np.array(["train", "val", "test", ""])[PART]},
        {"Model": np.array(["Training", "Valid", "TEST", "NA"])[PART]},
        {"train_mask": PART == 0, "is_val": (PART == 1) * 1, "test": np.where(PART == 2, "x", "")},
    ],
)
def test_split_columns_are_honoured_and_are_no_labels(tmp_path, columns):
    data = read(tmp_path, tables.molecules().assign(**columns))
    assert [ids.tolist() for ids in data.split.values()] == [[*ROWS[p == PART]] for p in range(3)]
    assert data.labels.shape == (80, 1)


def test_a_missing_part_comes_out_of_training_and_folds_take_turns(tmp_path):
    data = read(tmp_path, tables.molecules().assign(split=np.where(ROWS < 60, "train", "test")))
    assert ([*map(len, data.split.values())], data.split["test"].min()) == ([54, 6, 20], 60)
    data = read(tmp_path, tables.molecules().assign(fold=ROWS // 20))
    assert [fold["test"].tolist() for fold in data.folds] == ROWS.reshape(4, 20).tolist()


@pytest.mark.parametrize(
    ("column", "sizes", "first_test"), [("is_train", [60, 10, 10], 60), ("is_test", [18, 2, 60], 0)]
)
def test_the_rows_outside_a_lone_mask_fill_the_other_parts(tmp_path, column, sizes, first_test):
    split = read(tmp_path, tables.molecules().assign(**{column: ROWS < 60})).split
    assert [*map(len, split.values())] == sizes
    assert split["test"].min() >= first_test


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"split": np.where(ROWS == 3, "tset", "train")}, "line 5: 'tset' in 'split'"),
        ({"split": ROWS % 3}, "is not train, valid or test"),
        ({"train_mask": ROWS < 41, "test_mask": ROWS >= 40}, "line 42: it is in both"),
        ({"split": "train", "old_split": "test"}, "several splits"),
    ],
)
def test_a_doubtful_split_is_refused(tmp_path, columns, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, tables.molecules().assign(**columns))


def test_a_split_file_counts_the_rows_that_do_not_parse(tmp_path):
    frame = tables.molecules()
    frame.loc[1, "smiles"] = "?"
    (tmp_path / "s.json").write_text(json.dumps({"train": [0, 1, 2], "valid": [3], "test": [79]}))
    data = read(tmp_path, frame, split_file="s.json")
    assert [ids.tolist() for ids in data.split.values()] == [[0, 1], [2], [78]]
