"""The error that commands print as one short message."""


class ShowonceError(ValueError):
    """Bad input or a missing requirement. The message names the file or key, and the fix."""


class NoObjectError(ShowonceError):
    """A reference picture shows no object where one was expected."""
