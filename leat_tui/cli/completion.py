"""`leat-tui completion`: a script for each shell, and the answers that the script asks for at each Tab."""

import os
from argparse import Namespace

from leat_tui.cli.candidates import FILES, candidates, split_line

# A script runs `leat-tui completion SHELL` again, with the line up to the cursor in this variable.
_LINE = "LEAT_TUI_COMPLETE"
# Bash replaces only what follows the last `:` or `=`, and puts that part here.
_BASH_WORD = "LEAT_TUI_COMPLETE_WORD"

_SCRIPTS = {
    "bash": r"""
# Add to ~/.bashrc: eval "$(leat-tui completion bash)"
_leat_tui() {
    local found
    COMPREPLY=()
    while IFS= read -r found; do
        case $found in
            '(files)') compopt -o default 2>/dev/null; continue ;;
            *:) compopt -o nospace 2>/dev/null ;;
        esac
        COMPREPLY+=("$found")
    done < <(LEAT_TUI_COMPLETE=${COMP_LINE:0:COMP_POINT} LEAT_TUI_COMPLETE_WORD=$2 \
        command "${1/#\~/$HOME}" completion bash 2>/dev/null </dev/null)
}
complete -F _leat_tui leat-tui
""",
    "zsh": r"""
#compdef leat-tui
# Add to ~/.zshrc, after compinit: eval "$(leat-tui completion zsh)"
# Or save it as _leat-tui in a folder of $fpath.
_leat-tui() {
    local -a found
    found=(${(f)"$(LEAT_TUI_COMPLETE="${words[1,CURRENT-1]} $PREFIX" \
        command "${${(Q)words[1]}/#\~/$HOME}" completion zsh 2>/dev/null </dev/null)"})
    if [[ $found == '(files)' ]]; then
        compset -P '--*='
        _files
        return
    fi
    local -a whole=(${found:#*\\:}) open=(${(M)found:#*\\:})
    _describe -t values leat-tui whole -- open -S ''
}
if [[ $funcstack[1] == _leat-tui ]]; then _leat-tui "$@"; else compdef _leat-tui leat-tui; fi
""",
    "fish": r"""
# Run once: leat-tui completion fish > ~/.config/fish/completions/leat-tui.fish
function __leat_tui
    set -l words (commandline -opc)
    set -l word (commandline -ct)
    set -l program (string replace -r '^~' -- $HOME $words[1])
    set -lx LEAT_TUI_COMPLETE (string join ' ' -- (string escape -- $words) "$word" | string collect)
    set -l found (command $program completion fish 2>/dev/null </dev/null)
    if test "$found" = '(files)'
        # Fish completes files for a command that it doesn't know.
        complete -C"__leat_tui_files $word"
    else
        string join \n -- $found
    end
end
complete -c leat-tui -f -a '(__leat_tui)'
""",
}


def completion(options: Namespace) -> None:
    if _LINE not in os.environ:
        print(_SCRIPTS[options.shell].strip())
        return
    *before, typed = split_line(os.environ[_LINE])
    found = candidates(before[1:], typed)
    if found is FILES:
        print("(files)")
        return
    for word, meaning in sorted(found.items()):
        if options.shell == "bash":
            print(word[max(0, len(typed) - len(os.environ.get(_BASH_WORD, typed))) :])
        elif options.shell == "zsh":
            print(word.replace(":", "\\:") + (f":{meaning}" if meaning else ""))
        else:
            print(f"{word}\t{meaning}")
