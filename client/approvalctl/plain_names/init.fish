# Written by `approvalctl install`, for fish: a known agent's name starts it under `approvalctl run`.
#
# A function is found before any PATH entry. Scripts, `env` and `timeout` see no functions, so they get links on PATH.

set -g _approvald_folder @folder@
set -q _approvald_warned; or set -g _approvald_warned

function _approvald_launch
    if test -x $_approvald_folder/launch
        $_approvald_folder/launch $argv
    else
        echo "approvald has been removed, so $argv[1] starts unguarded." >&2
        command $argv
    end
end

# A person's own function is kept. An alias is a function too, and its last line but one is the command.
function _approvald_check_function -a name
    set -l text (functions $name | string match -rv '^\s*(#|$)')
    test -L $_approvald_folder/bin/$name; or command ln -s ../launch $_approvald_folder/bin/$name
    set -l quoted "\"[^\"]*\"|'[^']*'"
    set -l earlier "(?:(?:[^\"']|$quoted)*[;&|])?\s*(?:\w+=(?:[^\s\"']|$quoted)*\s+)*"
    set -l pattern "^($earlier)(?:(?:command|exec)\s+)?((?:[^\s=]*/\S*|@runners@|$name)\s)"
    if string match -q -- "*--description 'alias *" $text[1]
        and set text[-2] (string replace -r -- $pattern '$1_approvald_launch $2' $text[-2])
        printf '%s\n' $text | source
    else if not contains $name $_approvald_warned; and string match -qr -- "/$name([^-./\w]|\$)|(npx|bunx|dlx|uvx) " $text
        set -a _approvald_warned $name
        echo "approvald: your function $name may start it unguarded; put `approvalctl run --` before that command." >&2
    end
end

function _approvald_refresh
    set -l links $_approvald_folder/bin
    test -d $links; or return 0
    if test "$PATH[1]" != $links
        set -l index (contains -i -- $links $PATH); and set -e PATH[$index]
        set -gx PATH $links $PATH
    end
    for name in @agents@
        if not functions -q $name
            function $name -V name
                _approvald_launch $name $argv
            end
        else if not functions $name | string match -qr 'approvalctl|_approvald_'
            _approvald_check_function $name
        end
    end
end

# The shell of an agent's command needs none of this.
if status is-interactive; or string match -qr '^Max file locks\s+\S+\s+unlimited' </proc/self/limits
    _approvald_refresh
    # Later lines and tools such as nvm change PATH and define aliases.
    function _approvald_before_prompt --on-event fish_prompt
        _approvald_refresh
    end
end
