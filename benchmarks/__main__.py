"""python -m benchmarks [NAME...]: run each module here that defines `measure(machine)`, or those named."""

import importlib
import pkgutil
import sys
import time

from tests.support.machine import throwaway_machine

import benchmarks


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__"]
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"no benchmark is called {unknown.pop()}")
    print("A floor is an empty `python -IS` start, timed alongside each row. Times are medians.")
    for name in sys.argv[1:] or names:
        if measure := getattr(importlib.import_module(f"benchmarks.{name}"), "measure", None):
            print(f"\n{name}")
            started = time.monotonic()
            with throwaway_machine() as machine:
                measure(machine)
            print(f"  (took {time.monotonic() - started:.0f} s)")


main()
