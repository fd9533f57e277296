"""The command line: parse, call the library, print."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from plylens.cli import commands
from plylens.cli.waiting import CLOCK
from plylens.envs.user_errors import describe_crash, is_the_users
from plylens.errors import PlylensError

app = App(
    name="plylens",
    help="Train agents for any game, and see why they move.",
    help_formatter="plain",
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for order, command in enumerate(commands.ALL):
    app.command(command if command is commands.play else CLOCK.around(command), sort_key=order)
TRAIN_HELP = "Train an agent. The same command again goes on with an unfinished run."
app.command("plylens.cli.train:train", name="train", help=TRAIN_HELP, sort_key=1)  # after check


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CycloptsError, PlylensError) as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        return _fail("Out of memory. Use fewer games or simulations.")
    except Exception as error:
        if not is_the_users(error):
            raise
        return _fail(describe_crash(error))
    return 0


def _fail(message: str) -> int:
    print(f"plylens: {message}", file=sys.stderr)
    return 2
