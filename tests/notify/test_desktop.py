import pytest
from desktop import Desktop
from jeepney import DBusAddress, HeaderFields, message_bus, new_method_return, new_signal
from jeepney.io.blocking import open_dbus_connection
from machine import assert_refused, finish, until

from approvald.notify import bus
from approvald.notify.notifier import ON_SCREEN_KEY
from approvald.state.database import peek_settings

ASKED = "acmectl clusters delete prod 2>/dev/null; echo ran"


@pytest.fixture
def bare_desktop(machine):
    with Desktop(machine.root) as desktop:
        machine.env["DBUS_SESSION_BUS_ADDRESS"] = desktop.address
        yield desktop


@pytest.fixture
def desktop(bare_desktop):
    bare_desktop.start_dunst()
    return bare_desktop


def shown(machine, desktop, command=ASKED):
    held = machine.hold(command)
    until(lambda: desktop.count() == 1)
    return held


@pytest.mark.parametrize(
    ("button", "asks_again", "is_saved"), [("Once", True, False), ("Session", False, False), ("Always", False, True)]
)
def test_a_button_approves(machine, desktop, button, asks_again, is_saved):
    command, _ = shown(machine, desktop)
    desktop.press(button)
    assert finish(command).stdout == "ran\n"
    until(lambda: desktop.count() == 0)
    assert bool(machine.call("allowlist")) == is_saved
    assert machine.hold(ASKED) if asks_again else machine.shell(ASKED).stdout == "ran\n"


def test_deny_refuses(machine, desktop):
    command, _ = shown(machine, desktop)
    desktop.press("Deny")
    assert_refused(finish(command), "denied")


@pytest.mark.parametrize("command", [ASKED, f"acmectl clusters delete {'x' * 900}"])
def test_enter_in_the_menu_denies(machine, desktop, command):
    process, _ = shown(machine, desktop, command)
    desktop.press_enter()
    assert_refused(finish(process), "denied")


def test_the_next_daemon_closes_the_cards_of_one_that_was_killed(machine, desktop):
    shown(machine, desktop)
    until(lambda: ON_SCREEN_KEY in peek_settings(str(machine.state / "state.db")))
    machine.kill_daemon()
    machine.ctl("daemon", "start")
    until(lambda: desktop.count() == 0)


def test_a_click_a_dismissal_and_another_programs_signal_approve_nothing(machine, desktop):
    _, request = shown(machine, desktop)
    desktop.click_body()
    with open_dbus_connection(desktop.address) as other:
        for name in other.send_and_get_reply(message_bus.ListNames()).body[0]:
            for notification in range(5) if name.startswith(":") else ():
                signal = new_signal(
                    DBusAddress(bus.PATH, interface=bus.SERVICE), "ActionInvoked", "us", (notification, "once")
                )
                signal.header.fields[HeaderFields.destination] = name
                other.send(signal)
        other.send_and_get_reply(message_bus.GetId())
    desktop.dismiss_all()
    # Once a later press has had its effect, so have all of those.
    later, later_request = shown(machine, desktop, f"true; {ASKED}")
    until(lambda: desktop.press("Deny", later_request["id"]) or later.poll() is not None)
    assert [each["id"] for each in machine.pending()] == [request["id"]]


@pytest.mark.parametrize("end", ["deny {id}", "daemon stop"])
def test_it_closes_when_the_request_ends_elsewhere(machine, desktop, end):
    _, request = shown(machine, desktop)
    machine.ctl(*end.format_map(request).split())
    until(lambda: desktop.count() == 0)


def test_it_closes_when_the_request_expires(machine, desktop):
    machine.config.write_text("approvals: {timeout: 1}\n")
    assert_refused(machine.shell(ASKED), "timed out")
    until(lambda: desktop.count() == 0)
    assert len(desktop.dismiss_all()) == 1


def test_text_stays_text_secrets_are_masked_and_a_cut_shows(machine, desktop):
    token = "ghp_" + "a1B2" * 9
    shown(machine, desktop, f"echo '<i>&\u202e\n' {token} {'x ' * 200}; acmectl clusters delete prod; : {'y ' * 200}")
    ((_, body),) = desktop.dismiss_all()
    assert r"&lt;i&gt;&amp;\u202e\n" in body and token not in body
    assert "characters cut" in body and "Flagged: acmectl clusters delete prod" in body


def test_a_burst_takes_three_places_and_each_request_gets_its_turn(machine, desktop):
    held = [machine.hold(f": {number}; {ASKED}") for number in range(5)]
    until(lambda: desktop.count() == 3)
    for command, request in held:
        until(lambda: desktop.press("Once", request["id"]) or command.poll() is not None)  # noqa: B023
        assert desktop.count() <= 3 and finish(command).stdout == "ran\n"
    until(lambda: desktop.count() == 0)


def test_hardline_blocks_and_yolo_are_announced(machine, desktop):
    for _ in range(4):
        assert_refused(machine.shell("find ~ -delete"))
    machine.ctl("yolo", "on")
    until(lambda: desktop.count() == 2)
    blocked, yolo = (title for title, _ in desktop.dismiss_all())
    assert "latest of 4" in blocked and yolo == "YOLO is on"


def test_a_request_comes_back_when_the_server_restarts(machine, desktop):
    command, _ = shown(machine, desktop)
    desktop.dunst.kill()
    desktop.dunst.wait()
    desktop.start_dunst()
    until(lambda: desktop.count() == 1)
    desktop.press("Once")
    assert finish(command).stdout == "ran\n"


def test_doctor_names_the_server(machine, bare_desktop):
    assert "no notification server" in machine.ctl("doctor").stdout
    bare_desktop.start_dunst()
    assert "dunst, with buttons" in machine.ctl("doctor").stdout


@pytest.mark.needs("mako", "sway", "jq", "busctl")
def test_mako_shows_each_request_and_enter_denies(machine, bare_desktop):
    bare_desktop.start_mako()
    for menu, output in ((("head", "-n", "1"), ""), (("grep", "Once"), "ran\n")):
        command, request = machine.hold(ASKED)
        until(lambda: request["id"] in bare_desktop.makoctl("list").stdout)  # noqa: B023
        bare_desktop.makoctl("menu", *menu)
        assert finish(command).stdout == output
    assert "mako, with buttons" in machine.ctl("doctor").stdout


def test_a_server_that_answers_twice_or_wrongly_is_outlived(machine, bare_desktop):
    replies = {"GetServerInformation": ("ssss", ("odd", "", "", "")), "GetCapabilities": ("u", (7,))}
    with open_dbus_connection(bare_desktop.address) as server:
        server.send_and_get_reply(message_bus.RequestName(bus.SERVICE))
        machine.hold(ASKED)
        while (member := (call := server.receive(timeout=60)).header.fields.get(HeaderFields.member)) != "Notify":
            for _ in range(2) if member in replies else ():
                server.send(new_method_return(call, *replies[member]))
            if member == "GetCapabilities":
                replies[member] = ("as", (["actions"],))
    assert "desktop notifications failed" in (machine.state / "daemon.log").read_text()


def test_a_server_without_buttons_gets_the_command_to_type(machine, bare_desktop):
    replies = {"GetServerInformation": ("ssss", ("plain", "", "", "")), "GetCapabilities": ("as", (["body"],))}
    with open_dbus_connection(bare_desktop.address) as server:
        server.send_and_get_reply(message_bus.RequestName(bus.SERVICE))
        _, request = machine.hold(ASKED)
        while (member := (call := server.receive(timeout=60)).header.fields[HeaderFields.member]) != "Notify":
            if member in replies:
                server.send(new_method_return(call, *replies[member]))
    body, actions = call.body[4:6]
    assert body.startswith(ASKED) and f"approvalctl approve {request['id']}" in body and not actions
