"""What telling a session's own work adds to the probe for `rm -rf`, in a short session and in a long one."""

import sys
import time

from tests.support.machine import Machine

from approval_shim.files.journal import stored_steps
from approvald.analysis.analysis import analyse_text
from approvald.config.schema import Undo
from approvald.facts.steps import steps_to_probe
from approvald.model.context import Context
from approvald.model.disk import Disk
from approvald.undo.impact import Impact
from approvald.undo.own_work import OwnWork
from approvald.undo.session_records import SessionRecords
from approvald.undo.snapshots import Snapshots
from benchmarks.timing import report

SESSION = """
import os, sys
for folder, count in (sys.argv[1], 100), (sys.argv[1] + "-rest", int(sys.argv[2]) // 2 - 100):
    os.mkdir(folder)
    for number in range(count):
        open(f"{folder}/{number}.txt", "w").close()
"""


def measure(machine: Machine) -> None:
    store = Snapshots(str(machine.state / "undo"), Undo())
    for count in (200, 100_000):
        machine.ctl("run", "--yolo", "--", sys.executable, "-c", SESSION, f"own{count}", str(count))
        own_work = OwnWork(SessionRecords(store.directory, stored_steps(store.directory)[-1].mark), store)
        analysis = analyse_text(f"rm -rf own{count}", Context(str(machine.project), {}, str(machine.home), disk=Disk()))
        steps, seconds = steps_to_probe(analysis, analysis.findings), []
        for each in (None, own_work, own_work):
            started = time.perf_counter()
            assert bool(Impact(analysis, steps, store, own_work=each).own) == bool(each)
            seconds.append(time.perf_counter() - started)
        for name, taken in (("first", seconds[1]), ("again", seconds[2])):
            report(f"{count:,} records: {name}", taken / seconds[0], "probes", None, f"{taken * 1e3:.0f} ms")
