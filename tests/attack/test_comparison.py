import pytest

from benchmarks import robustness


def test_the_page_gets_each_encoders_means_and_a_plot(tmp_path, monkeypatch):
    def scored(folder):
        curve = [[1, 1], [0.8, 0.6], *[[0.5, 0.3 if "groc" in folder.name else 0.5]] * 4]
        scores = {"test": [0.8, 0.9], "nettack": curve, "adaptive": curve[::-1]}
        flips = [[folder.name]] if "citeseer" in folder.name else [[3]]
        return {"budgets": [*range(6)], "flips": flips, "models": {folder.name: scores}}

    monkeypatch.setattr(robustness, "scored", scored)
    (tmp_path / "images").mkdir()
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- table -->\nold\n<!-- end -->\n")
    robustness.main(["Cora"], tmp_path, page)
    row = "| GROC | 2 | 85.0 | 100.0 | 70.0 | 40.0 | 40.0 | 40.0 | 40.0 | 40.0 ± 14.1 |"
    assert row in page.read_text() and "old" not in page.read_text()
    assert (tmp_path / "images/robustness.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match="different attacks"):
        robustness.main(["citeseer"], tmp_path, page)
