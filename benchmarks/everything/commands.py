"""Every command, and the Python call that does its work, on 20 test cases or more."""

import tempfile
from dataclasses import replace
from pathlib import Path

import whenwhy as ww
from benchmarks.everything import files
from benchmarks.everything.inputs import FOR_METHODS
from benchmarks.everything.work import Work

NAMES = ["explain", "explain --folder", "compare", "evaluate", "audit", "serve", "demo", "methods"]
INPUTS = {
    name: replace(given, cases=20) for name, given in FOR_METHODS.items() if name != "many cases"
}
INPUTS["long"] = replace(INPUTS["long"], steps=200)


def work(name, given):
    model, train, test = given.subject(), given.train(), given.test()

    def in_a_folder(write):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))

    def serve(folder):
        from whenwhy.app.server import serve

        with serve(model, test, background=train, feedback=folder / "feedback.sqlite"):
            pass

    def evaluate():
        why = ww.explain(model, test, "occlusion", background=train)
        ww.evaluate(model, test, why, background=train)

    calls = {
        "explain": lambda: in_a_folder(
            lambda folder: ww.report(model, test, background=train).save(folder / "report.html")
        ),
        "explain --folder": lambda: in_a_folder(
            lambda folder: ww.explain_all(model, test, folder, "occlusion", background=train)
        ),
        "compare": lambda: ww.compare(model, test, background=train),
        "evaluate": evaluate,
        "audit": lambda: ww.audit(model, test, background=train),
        "serve": lambda: in_a_folder(serve),
    }
    return Work(calls[name]) if name in calls else None


def command(name, given, folder):
    if name == "evaluate":
        return None
    if name in ("demo", "methods"):
        return [name]
    arguments = files.subject_arguments(given, given.subject(), folder)
    if name == "explain --folder":
        return ["explain", *arguments, "--method=occlusion", "--folder", folder / "parts"]
    return [name, *arguments]
