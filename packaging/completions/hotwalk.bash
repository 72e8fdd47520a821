# bash completion for hotwalk.
# shellcheck shell=bash

_hotwalk_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_hotwalk() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]}
    local options='' value='' i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _hotwalk_offer -W '@COMMANDS@' -- "$word"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if declare -F _command_offset >/dev/null; then
            _command_offset $((i + 1))
        else
            compopt -o bashdefault -o default
        fi
        return
    done

    # bash splits --option=value into three words.
    [[ $word != = ]] || word=''
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    case $command in
    # @OPTIONS@
    esac
    case $command:$before in
    # @VALUES@
    esac

    [[ -n $value || $word != -* ]] || value=$options
    case $value in
    '' | :file) compopt -o default ;;
    :folder) compopt -o dirnames ;;
    :pid) _hotwalk_offer -W "$(cd /proc && echo [0-9]*)" -- "$word" ;;
    :other) ;;
    *) _hotwalk_offer -P "${word%"${word##*,}"}" -W "$value" -- "${word##*,}" ;;
    esac
    return 0
}

complete -F _hotwalk hotwalk
