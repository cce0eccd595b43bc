"""What the log keeps of a command's programs."""

from changing import put, run_yolo


def test_yolo_logs_a_harm_once_for_each_command(machine):
    for name in ("a", "b"):
        put(machine.home / "Documents" / name / "thesis")
    run_yolo(machine, "bash -c 'rm -r ~/Documents/a; true'; true", "rm -r ~/Documents/b")
    commands = [entry["command"] for entry in machine.ctl_json("log", "--by", "yolo")]
    assert len(commands) == 2 and commands[1] == "rm -r ~/Documents/b"
