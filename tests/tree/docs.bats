#!/usr/bin/env bats
# The docs and the source tree name only each other's files and functions that exist.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

setup() { cd "$SOURCE" || return; }

# Prints the paths in the docs that lead into the source tree: those that begin with one of its
# folders, and any other relative path in backquotes that ends like a folder or a C file.
source_paths() {
	local folders

	folders=$(printf '%s\n' .ci/ ./*/ | sed 's|^\./||' | paste -sd'|')
	{
		grep -ohP "(?<![\w/.-])($folders)[\w./-]*" README.md CHANGELOG.md docs/*.md
		grep -ohP '(?<=\x60)[a-z][\w.-]*/([\w./-]*(/|\.[ch]))?(?=\x60)' README.md docs/*.md
	} | sed -E 's/\.+$//' | grep -vE '^build(-ci)?/|^[^/]*\.trace/|[A-Z]{4}$' | sort -u
}

# Prints the functions that architecture.md names, as in "main()".
functions() {
	grep -oP '(?<=\x60)\w+(?=\(\)\x60)' docs/architecture.md | sort -u
}

# The folders that hold the project's own text, without anything that is built or downloaded.
own_folders() {
	source_paths | cut -d/ -f1 | sort -u
}

@test "every source file and folder that the docs name exists" {
	local path missing=()

	run -0 source_paths
	assert_line scripts/test
	assert_line include/weft/

	for path in "${lines[@]}"; do
		[[ -e $path ]] || missing+=("$path")
	done
	assert_equal "${missing[*]}" ''
}

@test "every function that architecture.md names is in the source" {
	local name folders missing=()

	mapfile -t folders < <(own_folders | grep -vxE 'tests|bench|examples')
	run -0 functions
	assert_line pthread_mutex_lock

	for name in "${lines[@]}"; do
		grep -rqE --include='*.[ch]' "\b$name\(" "${folders[@]}" || missing+=("$name")
	done
	assert_equal "${missing[*]}" ''
}

@test "every page of the docs that the source names exists" {
	local page folders missing=()

	mapfile -t folders < <(own_folders)
	run -0 grep -rIohE '\bdocs/[a-z-]+\.md' "${folders[@]}"
	assert_line docs/formats.md

	for page in "${lines[@]}"; do
		[[ -e $page ]] || missing+=("$page")
	done
	assert_equal "${missing[*]}" ''
}
