if ((CURRENT == 2)); then
    _describe command subcommands || compadd -- --help --version
    return
fi
shift words
((CURRENT--))

local dashes=$words[(ie)--]
if $runs_program && ((dashes < CURRENT)); then
    shift $dashes words
    ((CURRENT -= dashes))
    _normal
else
    _arguments -S $specifications '*:file:_files'
fi
