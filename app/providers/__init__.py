"""Talking to models. `client` is the door; each room imports only from those below it.

builtin, facts     the built-in model; a model's window, prices and abilities
body, transport    the bytes of a request; HTTP, faults and retries
protocols          each protocol's request, spelled by the engine's codecs, and its reply
catalog, replies   the known providers; the events and errors that come back
"""
