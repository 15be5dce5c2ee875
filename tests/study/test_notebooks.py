import json
import shutil

import nbclient
import nbformat
import pytest

from masklab.files import packaged

FOLDER = packaged("notebooks")
each_notebook = pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem
)
#: What conftest.py does for the other tests. The notebook's own figures are still rendered.
SAVING_TIME = """
import gc; gc.set_threshold(50_000)
import masklab.reporting.page; masklab.reporting.page._svg = lambda figure: b""
"""


@each_notebook
def test_it_runs_at_reduced_size(path, monkeypatch, request):
    """Each notebook asserts what its text claims."""
    monkeypatch.setenv("MASKLAB_REDUCED", "1")
    if "measured" in path.stem:
        projects = request.getfixturevalue("public") / "chipwhisperer"
        monkeypatch.setenv("CHIPWHISPERER_PROJECTS", str(projects))
    for printed in FOLDER.glob("*.toml"):
        shutil.copy(printed, ".")
    notebook = nbformat.read(path, as_version=4)
    if not request.config.getoption("--pictures"):
        notebook.cells.insert(0, nbformat.v4.new_code_cell(SAVING_TIME))
    nbclient.execute(notebook)


@each_notebook
def test_it_is_saved_with_its_outputs_and_no_local_path(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert outputs and all(output.output_type != "error" for output in outputs)
    # A warning would name a file of the machine that ran it.
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    text = json.dumps([output.get("text") or output.data.get("text/plain") for output in outputs])
    assert not any(
        folder in text for folder in ("/home/", "/root/", "/tmp/", "/Users/", "site-packages")
    )
