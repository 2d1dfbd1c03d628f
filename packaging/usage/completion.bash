# Where nothing is offered, readline completes file names.
_iotrail() {
    local current=$2 word value='' runs_program=false i
    local -A options=()
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        compopt +o default
        mapfile -t COMPREPLY < <(compgen -W "$_iotrail_commands --help --version" -- "$current")
        return
    fi
    _iotrail_describe "${COMP_WORDS[1]}"

    # Bash splits --option=value into three words.
    for ((i = 2; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        if [[ $word == = ]]; then
            continue
        elif [[ $value ]]; then
            value=
        elif [[ $word == -- ]] && $runs_program; then
            if declare -F _command_offset >/dev/null; then
                _command_offset $((i + 1))
            elif ((i + 1 == COMP_CWORD)) && [[ $current != */* ]]; then
                mapfile -t COMPREPLY < <(compgen -c -- "$current")
            fi
            return
        elif [[ $word == -* ]]; then
            value=${options[$word]-}
        fi
    done

    if [[ $value == TEXT ]]; then
        compopt +o default
    elif [[ $value && $value != PATH ]]; then
        compopt +o default
        mapfile -t COMPREPLY < <(compgen -W "$value" -- "$current")
    elif [[ ! $value && $current == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${!options[*]}" -- "$current")
    fi
}

complete -o default -F _iotrail iotrail
