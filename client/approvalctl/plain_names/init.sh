# Written by `approvalctl install`, for bash and zsh: a known agent's name starts it under `approvalctl run`.
#
# A function is found before any PATH entry. Scripts, `env` and `timeout` see no functions, so they get links on PATH.

[ -n "${BASH_VERSION-}${ZSH_VERSION-}" ] || return 0
case :${SHELLOPTS-}: in *:posix:*) return 0 ;; esac
# An agent reads these files to copy a person's functions into the shell of each command, which needs none of this.
[[ $- == *i* || $(ulimit -Hx) == unlimited ]] || return 0

_approvald_folder=@folder@
_approvald_seen=

function _approvald_launch {
    if [[ -x $_approvald_folder/launch ]]; then
        "$_approvald_folder/launch" "$@"
    else
        echo "approvald has been removed, so $1 starts unguarded." >&2
        command "$@"
    fi
}

# An alias that names the agent by a path, or through npx and the like, would go around the function.
function _approvald_guard_alias {
    local text=$2 quoted="\"[^\"]*\"|'[^']*'"
    local earlier="(([^\"']|$quoted)*[;&|])? *([A-Za-z_0-9]+=([^ \"']|$quoted)* +)*"
    local pattern="^($earlier)((command|exec) +)?(([^ =]*/[^ ]*|@runners@)( .*)?)\$"
    [[ -n ${ZSH_VERSION-} ]] && setopt local_options bash_rematch ksh_arrays
    if [[ $text != *approvalctl* && $text != *_approvald_* && $text =~ $pattern ]]; then
        alias "$1=${BASH_REMATCH[1]}_approvald_launch ${BASH_REMATCH[8]}"
    fi
}

# A person's own function is kept. It reaches the link on PATH, unless it too goes around the name.
function _approvald_check_function {
    local text pattern="/$1([^-./[:alnum:]_]|\$)|(npx|bunx|dlx|uvx) "
    text=$(typeset -f "$1")
    [[ $text == *approvalctl* || $text == *_approvald_* ]] && return
    if [[ ! -L $_approvald_folder/bin/$1 && $(ulimit -Hx) == unlimited ]]; then
        command ln -s ../launch "$_approvald_folder/bin/$1"
    fi
    if [[ $text =~ $pattern ]]; then
        echo "approvald: your function $1 may start it unguarded; put \`approvalctl run --\` before that command." >&2
    fi
}

# Also run before each prompt, since later lines and tools such as nvm change PATH and define aliases.
function _approvald_refresh {
    local last_status=$? name text links=$_approvald_folder/bin
    [[ -n ${ZSH_VERSION-} ]] && emulate -L zsh
    [[ -d $links ]] || return $last_status
    if [[ $PATH != "$links":* ]]; then
        PATH=$links:${PATH//":$links:"/:}
    fi
    for name in @agents@; do
        if [[ -n ${ZSH_VERSION-} ]]; then text=${aliases[$name]-}; else text=${BASH_ALIASES[$name]-}; fi
        [[ -n $text ]] && _approvald_guard_alias "$name" "$text"
        if ! typeset -f "$name" >/dev/null; then
            eval "function $name { _approvald_launch $name \"\$@\"; }"
        elif [[ $_approvald_seen != *" $name "* ]]; then
            _approvald_seen+=" $name "
            _approvald_check_function "$name"
        fi
    done
    return $last_status
}

_approvald_refresh
if [[ -n ${ZSH_VERSION-} ]]; then
    [[ " ${precmd_functions[*]-} " == *" _approvald_refresh "* ]] || precmd_functions+=(_approvald_refresh)
else
    # Through a variable, because PROMPT_COMMAND may be exported to a shell that lacks the function.
    _approvald_hook=_approvald_refresh
    [[ ${PROMPT_COMMAND[*]-} == *_approvald_hook* ]] || PROMPT_COMMAND+=${PROMPT_COMMAND:+$'\n'}'${_approvald_hook-}'
fi
