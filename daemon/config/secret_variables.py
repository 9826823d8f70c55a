"""The variables whose values are secret under some settings."""

from ...peers.protocol.secrets import SECRET_NAMES
from . import providers
from .schema import Settings


def secret_variables(settings: Settings) -> list[str]:
    """Globs of the names of secret variables. An `exclude` of `*` only says to inherit nothing, so it is left out."""
    excluded = [glob for glob in settings.shell.env.exclude if glob.strip("*?")]
    tokens = [server.token_env for server in settings.mcp.values() if server.token_env]
    return list(dict.fromkeys([*SECRET_NAMES, *excluded, *tokens, *providers.secret_names(settings)]))
