"""Isolation backends: the agent stays on the host, and its commands run somewhere else.

    wrapper shell (relay) -- socket -- owner -- the engine's stdin and stdout -- runner -- command
    one for each command               one for each agent                         inside the sandbox

A backend is one function, `launch(plan) -> Launch`: the command line that starts a Python inside its sandbox.
Streams, signals and exit statuses all travel over that one connection, so they work alike everywhere, and the
sandbox ends when the connection does.
"""
