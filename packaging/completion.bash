# shellcheck shell=bash
# Completion for gpuprim and gpuprimd. It reads commands, options and choices from the program's help.

_gpuprim_help() {
  LC_ALL=C ARGP_HELP_FMT=rmargin=9999,no-dup-args-note "$@" --help 2>/dev/null
}

# Adds the values of the option $1 that start with $cur, or fails if the option takes none.
_gpuprim_values() {
  local line choices=
  [[ $1 =~ ^--?[a-z][a-z-]*$ ]] && line=$(grep -E -- "^  ($1, --[a-z-]+|(-.,|   ) $1)=" <<<"$help") || return
  local value=${line#*=}
  local text=${value#* }
  value=${value%% *}
  if [[ $value == [a-z]*'|'* ]]; then
    choices=${value//|/ }
  elif [[ $value =~ ^(TYPE|OP|LEVEL|NAME)$ && $text =~ ^[^\(]*:\ ([a-z0-9_ -]+)(,|$) ]]; then
    choices=${BASH_REMATCH[1]}
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
  if [[ $value =~ FILE|PATH|OUT || $text == *FILE* ]]; then
    _filedir
  fi
  return 0
}

_gpuprim() {
  # shellcheck disable=SC2034 # _init_completion sets them all
  local cur prev words cword split
  _init_completion -s -n = || return

  local program=$1 help commands word
  [[ $program == \~/* ]] && program=$HOME/${program#*/}
  help=$(_gpuprim_help "$program")
  commands=$(sed -nE 's/^  ([a-z][a-z_-]*) .*/\1/p' <<<"$help")
  for word in "${words[@]:1:cword-1}"; do
    if [[ $word ]] && grep -qxF -- "$word" <<<"$commands"; then
      help=$(_gpuprim_help "$program" "$word")
      commands=
      break
    fi
  done

  # In NAME=FILE, bash replaces only what follows the sign.
  local named=false
  [[ $cur == [!-]*=* ]] && cur=${cur#*=} named=true
  if _gpuprim_values "$prev" || [[ $split == true ]]; then
    return
  elif [[ $cur == -* ]] && ! $named; then
    mapfile -t COMPREPLY < <(compgen -W "$(sed -nE 's/^  (-.,|   ) (--[a-z0-9-]+=?).*/\2/p' <<<"$help")" -- "$cur")
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
  elif [[ $commands ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$cur")
  elif [[ ${help%%$'\n'*} != *'[OPTION...]' ]]; then
    _filedir
  fi
}

complete -F _gpuprim gpuprim gpuprimd
