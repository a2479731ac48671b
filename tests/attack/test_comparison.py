import pytest

from benchmarks import attacks, robustness
from gnnx.robust.attack import attack
from gnnx.store import read_result


def test_the_page_gets_each_encoders_means_and_a_plot(tmp_path, monkeypatch):
    def scored(folder, name, **options):
        curve = [[1, 1], [0.8, 0.6], *[[0.5, 0.3 if "groc" in folder.name else 0.5]] * 4]
        scores = {"test": [0.8, 0.9], "nettack": curve, "adaptive": curve[::-1]}
        flips = [[folder.name]] if "citeseer" in folder.name else [[3]]
        facts = {"budgets": [*range(6)], "flips": flips, "targets": [7, 8, 9]}
        return facts | {"models": {folder.name: scores}}

    monkeypatch.setattr(robustness, "scored", scored)
    (tmp_path / "images").mkdir()
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- table -->\nold\n<!-- end -->\n")
    robustness.main(["Cora"], tmp_path, page)
    row = "| GROC | 2 | 85.0 | 100.0 | 70.0 | 40.0 | 40.0 | 40.0 | 40.0 | 40.0 ± 14.1 |"
    assert row in page.read_text() and "old" not in page.read_text()
    assert "Cora, 3 targets |\n|---|---|\n| GRACE | 50.0 ± 0.0 |" in page.read_text()
    assert (tmp_path / "images/robustness.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="different attacks"):
        robustness.main(["citeseer"], tmp_path, page)


def test_the_poisoning_table_is_made_from_attacks_that_run_once(topics, tmp_path, monkeypatch):
    def on_topics(dataset, **settings):
        calls.append(dataset)
        return attack(topics, num_targets=2, budget=2, seeds=1, **settings)

    calls = []
    monkeypatch.setattr("gnnx.robust.attack.attack", on_topics)
    monkeypatch.setattr(attacks, "DATASETS", {"cora": ("Own", {})})
    monkeypatch.setattr(attacks, "OTHER_SEEDS", (10,))
    (tmp_path / "images").mkdir()
    page = tmp_path / "page.md"
    page.write_text("<!-- table -->\n<!-- end -->\n")
    for _ in range(2):
        attacks.main(tmp_path, page)
    methods = read_result(tmp_path / "attack-cora")["methods"]
    cells = " | ".join(f"{each['attacked']:.3f}" for each in methods.values())
    assert f"| `cora` | Own | 1.000 | {cells} |" in page.read_text().replace("**", "")
    assert calls == ["cora", "cora"]
    assert (tmp_path / "images/margins.png").read_bytes().startswith(b"\x89PNG")
