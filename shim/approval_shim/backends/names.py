"""Which backends there are. Every `run` loads this, and few need more."""

from typing import Literal

# Each but the first has a module of its name with a `launch(plan)`; podman's is docker's.
Backend = Literal["local", "ssh", "bubblewrap", "docker", "podman", "singularity", "modal", "daytona"]
