"""A sheet of marks that has been through a real spreadsheet program."""

import shutil
import subprocess

import pytest

from bakeoff.store.marks import MarkedAnswers
from bakeoff.store.store import Store

SAVED_AS = {
    "workbook": "xlsx",
    "semicolons": "csv:Text - txt - csv (StarCalc):59,34,76",
}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice Calc is not installed")
def test_marks_saved_by_libreoffice_are_imported_alike(project, tmp_path):
    project.cases(3)
    project.run()
    project.bakeoff("review", "--export", "packet", expect=0)
    sheet = project.folder / "packet/marks.csv"
    header, *rows = sheet.read_text().splitlines()
    typed = ['TRUE,2.5,"Schön; ""fast"" gut\nzweite Zeile",', "FALSE,10,,", ",,,"]
    lines = [row.replace(",,,,", f",{cells}", 1) for row, cells in zip(rows, typed, strict=True)]
    sheet.write_text("\n".join([header, *lines]))

    calc = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    with_booleans = "--infilter=CSV:44,34,76,1,,1033,false,true"
    for reviewer, form in SAVED_AS.items():
        saving = [with_booleans, "--convert-to", form, "--outdir", tmp_path / reviewer, sheet]
        subprocess.run([*calc, *saving], check=True, capture_output=True, timeout=200)
        (saved,) = (tmp_path / reviewer).iterdir()
        assert "Imported 2 marks" in project.bakeoff("review", "--import", saved, "--reviewer", reviewer, expect=0).said

    marks = MarkedAnswers(Store(project.evidence)).all
    typed = {(True, 2.5, 'Schön; "fast" gut\nzweite Zeile'), (False, 10, "")}
    assert {(mark.reviewer, mark.accepted, mark.repair_minutes, mark.note) for mark in marks} == {
        (reviewer, *mark) for reviewer in SAVED_AS for mark in typed
    }
