# shellcheck shell=bash
# Completion of weft, for bash-completion. It asks weft for the candidates, which
# cli/options/completion.h describes.

# _weft_program N: hands over to the completion of the command that begins at words[N]. That wants
# a place in COMP_WORDS, where bash has split the words further.
_weft_program() {
	local before place=0

	printf -v before %s "${words[@]:0:$1}"
	while [[ $before ]] && ((place < COMP_CWORD)); do
		before=${before:${#COMP_WORDS[place]}}
		place=$((place + 1))
	done
	_command_offset "$place"
}

_weft() {
	# shellcheck disable=SC2034 # _init_completion sets prev too.
	local cur prev words cword answer kind detail

	_init_completion -n =: || return
	mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
	read -r kind detail <<<"${answer[0]-}"
	[[ $kind == program || $cur != --*=* ]] || cur=${cur#*=}
	case $kind in
	words)
		answer=("${answer[@]:1}")
		mapfile -t COMPREPLY < <(compgen -W "${answer[*]%%$'\t'*}" -- "$cur")
		[[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
		;;
	files)
		_filedir ${detail:+"@($detail)"}
		# With extensions, it misses a folder if an escaped space has been typed.
		_filedir -d
		;;
	folders) _filedir -d ;;
	pids) _pids ;;
	program) _weft_program "$detail" ;;
	esac
}

complete -F _weft weft
