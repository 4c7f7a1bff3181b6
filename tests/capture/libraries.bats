#!/usr/bin/env bats
# What the installed libraries bring into a traced process: the symbols that they take over, which
# are listed in tests/exports/, and the libraries that they load.

load ../helpers/base

setup_file() {
	FOLDER=$(library_folder)
	export FOLDER
}

teardown_file() { :; }

# Prints the symbols that a library exports, without their versions, which depend on the processor.
exports_of() {
	nm --dynamic --defined-only --extern-only "$FOLDER/$1" |
		awk '$2 != "A" { sub(/@.*/, ""); print $3 }' | sort -u
}

# assert_exports LIBRARY LIST...
assert_exports() {
	local lists=("${@:2}")

	# These are wrapped only where glibc has them.
	if echo '#include <spawn.h>' | ${CC:-gcc} -D_GNU_SOURCE -E - | grep -qw pidfd_spawn; then
		lists+=(pidfd)
	fi
	if [[ ${lists[*]} == *blocking* ]] &&
		echo '#include <sys/epoll.h>' | ${CC:-gcc} -E - | grep -qw epoll_pwait2; then
		lists+=(epoll_pwait2)
	fi
	diff <(cd "$TESTS/exports" && sort "${lists[@]}") <(exports_of "$1")
}

# assert_needs_only FILE [PATTERN]: it needs glibc, libgcc and only libraries that match.
assert_needs_only() {
	local needed

	needed=$(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
	assert_regex "$needed" libc.so.6
	run -1 grep -vxE "libc\.so\.6|ld-linux.*|libgcc_s\.so\.1${2:+|$2}" <<<"$needed"
}

@test "no library is installed that these tests do not know" {
	cd "$FOLDER"

	assert_equal "$(echo ./*.so)" "$(echo ./liblttng-ust-{cyg-profile{-fast,},{libc,pthread}-wrapper}.so \
		./libweft-{dropin,record}.so)"
}

@test "each helper exports its own wrappers, and those for forks, exits and descriptors" {
	assert_exports liblttng-ust-pthread-wrapper.so locks blocking process dropin
	assert_exports liblttng-ust-libc-wrapper.so heap process dropin
	assert_exports liblttng-ust-cyg-profile.so calls process dropin
	assert_exports liblttng-ust-cyg-profile-fast.so calls process dropin
}

@test "the library of weft record exports wrappers, and nothing else" {
	assert_exports libweft-record.so locks blocking heap calls process record
}

@test "the helpers' shared runtime exports only names that start with weft_" {
	assert_equal "$(exports_of libweft-dropin.so | sed 's/^weft_.*/weft_/' | sort -u)" weft_
}

@test "the library of weft record needs only glibc and libgcc" {
	assert_needs_only "$FOLDER/libweft-record.so"
}

@test "the drop-in needs only those and liblttng-ust" {
	assert_needs_only "$FOLDER/libweft-dropin.so" 'liblttng-ust(-common|-tracepoint)?\.so\.1'
	for helper in "$FOLDER"/liblttng-ust-*.so; do
		assert_needs_only "$helper" 'libweft-dropin\.so'
	done
}

# crtbegin.o adds an entry to every library's array. On aarch64, libgcc's atomics add another.
@test "each library of wrappers has one constructor" {
	for library in "$FOLDER"/liblttng-ust-*.so "$FOLDER/libweft-record.so"; do
		run -0 readelf --dynamic "$library"
		[[ $output == *ld-linux-aarch64* ]] && size=24 || size=16
		assert_line --regexp "INIT_ARRAYSZ.* $size "
	done
}

@test "each library binds its symbols at load, is never unloaded, and needs no executable stack" {
	for library in "$FOLDER"/*.so; do
		run -0 readelf --wide --dynamic --segments "$library"
		assert_line --regexp 'FLAGS_1.* NOW .*NODELETE'
		assert_line --regexp 'GNU_STACK.* RW  '
	done
}
