import pytest

from approvald.notify.cards import request_card, without_command
from approvald.notify.screens import DESKTOPS, PHONE, Screen

SCREENS = {**DESKTOPS, "phone": PHONE}
LOSS = "deletes 214 files (38 MB); 3 exist nowhere else: notes.md, a.csv, b.csv; "


def view(*targets, facts="", prefix=""):
    findings = [{"part": f"rm -rf {each}", "scope": f"delete anything under {each}", "grant": each} for each in targets]
    return dict.fromkeys(("opinion", "ancestry", "diff", "blocked", "is_file_call", "more_findings"), "") | {
        "id": "abc123",
        "kind": "command",
        "agent": "claude",
        "command": prefix + "; ".join(finding["part"] for finding in findings),
        "reason": "deletes a directory",
        "cwd": "/home/me/project",
        "facts": facts,
        "findings": findings,
        "scopes": ["once", "session", "always"],
    }


@pytest.mark.parametrize("name", SCREENS)
@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_grant_is_offered_only_with_its_whole_scope_in_sight(name, count):
    screen, offered = SCREENS[name], set()
    for length in range(1, 700, 7):
        request = view(*(f"/{number}{'x' * length}" for number in range(count)), facts=LOSS + "can be undone")
        card = request_card(request, screen)
        lines = [card.command, *card.lines]
        visible = [line for number, line in enumerate(lines, 1) if screen.shows(card.title, lines[:number])]
        offered.add("session" in dict(card.buttons))
        if "session" in dict(card.buttons):
            assert all(any(line.endswith(each["scope"]) for line in visible) for each in request["findings"])
        else:
            assert [key for key, _ in card.buttons] == ["deny", "once"] and "Session" not in str(card.lines)
    assert False in offered and (count > 1 or True in offered)


@pytest.mark.parametrize("name", SCREENS)
def test_a_loss_that_cannot_be_undone_is_in_sight(name):
    card = request_card(view("/home/me/data", facts=LOSS + "cannot be undone"), SCREENS[name])
    assert "annot be undone" in card.lines[0] and SCREENS[name].shows(card.title, [card.command, card.lines[0]])


@pytest.mark.parametrize("name", SCREENS)
def test_a_file_call_leads_with_the_change_and_not_with_the_program(name):
    request = view("/home/me/.bashrc", facts="changes /home/me/.bashrc; can be undone")
    request |= {"is_file_call": True, "command": "claude --resume"}
    request["findings"][0]["reason"] = "changes a start-up file"
    card = request_card(request, SCREENS[name])
    assert "asks to change files" in card.title and card.command == "Changes /home/me/.bashrc; can be undone"
    assert "Program: claude --resume" in card.lines and card.lines[0].startswith(("Session", "Program"))
    assert "bashrc" not in str(request_card(without_command(request), SCREENS[name]))


def test_the_flagged_part_of_a_long_command_comes_first():
    assert request_card(view("/a", "/b", prefix="true; " * 50), PHONE).command == "Flagged (1 of 2): rm -rf /a"
    assert "(1 of 2+)" in request_card(view("/a", "/b", prefix="true; " * 50) | {"more_findings": 9}, PHONE).command


@pytest.mark.parametrize(
    ("line", "rows"),
    [("x" * 10, 1), ("x" * 11, 2), ("xxxx xxxxx", 1), ("xxxxxx " * 3, 3), ("/abcd/abcd/abcd", 2), ("\u6f22" * 6, 2)],
)
def test_rows_are_counted_as_text_wraps(line, rows):
    assert Screen(10, rows + 1).shows("title", [line]) and not Screen(10, rows).shows("title", [line])
