"""`netpoly completion`."""

from __future__ import annotations

import click


@click.command()
@click.argument("shell", type=click.Choice(("bash", "zsh", "fish"), case_sensitive=False))
def command(shell: str) -> None:
    """Print the script that completes netpoly in a shell.

    It completes commands, options, files, and the variables and states of a network.

    \b
    Add the line for your shell to its start-up file:
      eval "$(netpoly completion bash)"
      eval "$(netpoly completion zsh)"
      netpoly completion fish | source
    """
    from click.shell_completion import shell_complete

    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "netpoly", "_NETPOLY_COMPLETE", f"{shell}_source")
