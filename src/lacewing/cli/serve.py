"""`lacewing serve`."""

from argparse import ArgumentParser, Namespace

from lacewing.extras import require


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, metavar="N", help="by default 8765, or any free port if that is taken")
    add("--no-browser", action="store_true", help="print the address, and do not open it")
    add("--token", action="store_true", help="admit only those who have the printed address")


def execute(options: Namespace) -> bool:
    require("app", "nicegui")
    from lacewing.app.server import serve

    serve(options.port, opens_browser=not options.no_browser, needs_token=options.token)
    return True
