"""Each module here is a format of its name, with the `detect` and `decode` of `registry.MessageFormat`.

`detect` looks for what only that recogniser sends. Both functions may index a message freely: an exception
in `detect` means no, and `live.decode` turns one in `decode` into an error for that message.
"""
