# shellcheck shell=bash
# Commands, options and worker ids come from gpusup itself, so that they cannot fall out of step.

_gpusup() {
  local typed=${COMP_LINE:0:COMP_POINT} command=${COMP_WORDS[1]} choices
  typed=${typed##* }
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^subcommands/I,$ s/^  \([a-z]\+\) .*/\1/p')
  elif [[ $typed == -* ]]; then
    choices=$("$1" "$command" --help 2>/dev/null | grep -o -- '--[a-z-]\+')
  elif [[ $command == service ]]; then
    choices="install uninstall"
  elif [[ $command =~ ^(start|stop|restart|logs|events|rates|forget|move)$ ]]; then
    choices=$("$1" status --json 2>/dev/null | sed -n 's/^      "\(id\|job\)": "\([a-zA-Z0-9_./:-]*\)",$/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$typed")
  # Bash starts a new word after each colon.
  [[ $typed != *:* ]] || COMPREPLY=("${COMPREPLY[@]#"${typed%:*}":}")
}

complete -o default -F _gpusup gpusup
