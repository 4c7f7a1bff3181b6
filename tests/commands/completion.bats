#!/usr/bin/env bats
# Presses Tab in a real bash and a real zsh, which find the installed scripts by themselves.

load ../helpers/base

# No daemon is needed. The home is for the terminal's socket.
setup_file() { new_lttng_home; }
teardown_file() { rm -rf "$LTTNG_HOME"; }

setup() {
	enter_test
	SHARE=$(dirname "$(command -v weft)")/../share
	mkdir -p work/{server.trace,'été 2.trace',bin}
	touch work/{server.c,server.log,saved.tar.zst,main.json,bin/frobnicate}
	chmod +x work/bin/frobnicate
}

teardown() {
	terminal kill-server 2>/dev/null || true
}

# In both shells, Ctrl-T moves the line to the file "line".
start_bash() {
	cat >rc <<-'END'
		PS1='ready '
		source /usr/share/bash-completion/bash_completion
		complete -W --gently frobnicate
		bind -x '"\C-t": echo "$READLINE_LINE" >../new; READLINE_LINE=; mv ../new ../line'
	END
	start_shell 'bash --noprofile --rcfile ../rc -i'
}

start_zsh() {
	cat >.zshrc <<-'END'
		PS1='ready '
		fpath=("$XDG_DATA_DIRS/zsh/site-functions" $fpath)
		autoload -U compinit && compinit -u -D
		compdef 'compadd -- --gently' frobnicate
		move-line() { print -r -- $BUFFER >../new; BUFFER=; mv ../new ../line }
		zle -N move-line
		bindkey -e '^T' move-line
	END
	start_shell 'env ZDOTDIR=.. zsh -d -i'
}

start_shell() {
	XDG_DATA_DIRS=$SHARE PATH=$PWD/work/bin:$PATH terminal new-session -d -x 120 -y 40 -c "$PWD/work" "exec $1"
	wait_until is_ready
}

is_ready() { terminal capture-pane -p | grep -q '^ready'; }

# completes TYPED ADDED: Tab after TYPED adds ADDED. The @ keeps zsh from taking back a slash or a
# space.
completes() {
	rm -f line
	terminal send-keys -l "$1"$'\t@\cT'
	wait_until test -f line || fail "$(terminal capture-pane -p)"
	assert_equal "$(<line)" "$1$2@"
}

completes_weft() {
	completes 'weft ann' 'otate '
	completes 'weft --ver' 'sion '
	completes 'weft help sna' 'pshot '
	completes 'weft report dea' 'dlocks '
	completes 'weft report -i server.trace --json he' 'ap '
	completes 'weft report heap he' ''
	completes 'weft frob --j' ''
}

completes_options() {
	completes 'weft report --js' 'on '
	completes 'weft report --thr' 'ead='
	completes 'weft record --fli' 'ght-recorder '
	completes 'weft record --heap=ex' 'act '
	completes 'weft top --calls ti' 'ck '
	completes 'weft report --sort=in' 'clusive '
	completes 'weft export --format=pe' 'rfetto '
	completes 'weft annotate --metric=lock-b' 'lame '
	completes 'weft diff --metric other-wait-' 'count '
	completes 'weft check --max pe' 'ak-bytes='
	completes 'weft check --max=pe' 'ak-bytes='
	completes 'weft report --top se' ''
}

completes_paths() {
	completes 'weft report -i se' 'rver.trace/'
	completes 'weft report --input=se' 'rver.trace/'
	completes 'weft report -i sa' 'ved.tar.zst '
	completes 'weft report -i ét' 'é\ 2.trace/'
	completes 'weft report -i été\ ' '2.trace/'
	completes 'weft report --input=été\ ' '2.trace/'
	completes 'weft record -o s' 'erver.trace/'
	completes 'weft diff server.trace ma' 'in.json '
	completes 'weft check --baseline=ma' 'in.json '
	completes 'weft export -o server.l' 'og '
	completes 'weft annotate server.l' 'og '
}

completes_programs() {
	completes 'weft record frobn' 'icate '
	completes 'weft record --cpu frobn' 'icate '
	completes 'weft record -o out -- ./bin/fr' 'obnicate '
	completes 'weft record --heap=sample:1M --url=net://a frobnicate --ge' 'ntly '
	completes 'weft top -d 1s -- frobnicate --ge' 'ntly '
	completes 'weft record frobnicate --hea' ''
}

@test "bash completes commands, subjects, options, values, traces and the traced command" {
	start_bash
	completes_weft
	completes_options
	completes_paths
	completes_programs
}

@test "zsh completes commands, subjects, options, values, traces and the traced command" {
	start_zsh
	completes_weft
	completes_options
	completes_paths
	completes_programs
}

@test "the values that are offered are those that are taken" {
	local offered

	for words in 'record --locks' 'record --heap' 'record --calls' 'export --format' \
		'annotate --metric' 'diff --metric' report; do
		read -ra command <<<"$words"
		offered=$(weft --complete "${command[@]}" '' | tail -n +2 | xargs)

		run -2 weft "${command[@]}" wrong

		assert_output --partial "choose from: ${offered// /, } (see"
	done
}
