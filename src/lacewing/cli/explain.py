"""`lacewing explain`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from lacewing.cli.arguments import add_folder, add_model, load_model, result_folder
from lacewing.explanation import FILES
from lacewing.text.terminal import show, tell


def add_arguments(parser: ArgumentParser) -> None:
    add_model(parser)
    add_folder(parser)


def execute(options: Namespace) -> bool:
    model = load_model(options)
    with result_folder(options, f"{Path(options.model).stem}-explained", FILES) as folder:
        explanation = model.explain()
        explanation.save(folder)
    show(explanation)
    tell(f"This text and the plate graph are in {folder}.")
    return True
