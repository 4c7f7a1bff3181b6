#!/usr/bin/env bats
# configure, "make install" and "make uninstall", and the files of the tarball.

bats_require_minimum_version 1.8.0
bats_load_library bats-support
bats_load_library bats-assert

setup_file() {
	export TARBALL=$BATS_FILE_TMPDIR/weft
	make --silent -C "$BUILD" distdir distdir="$TARBALL"
}

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# Makes pkg-config know only these modules.
offer_only() {
	mkdir modules
	for module in "$@"; do
		printf 'Name: %s\nDescription:\nVersion: %s\nCflags: %s\nLibs: %s\n' "$module" \
			"$(pkg-config --modversion "$module")" "$(pkg-config --cflags "$module")" \
			"$(pkg-config --libs "$module")" >"modules/$module.pc"
	done
	export PKG_CONFIG_LIBDIR=$PWD/modules PKG_CONFIG_PATH=
}

files_in() {
	find "$1" ! -type d -printf '%P\n' | LC_ALL=C sort
}

@test "configure names everything that is missing, with its Debian package" {
	mkdir tools
	ln -s /usr/bin/* tools
	rm -f tools/{*pkg-config,scdoc,protoc-c}

	run -1 env -u PKG_CONFIG PATH="$PWD/tools" "$TARBALL/configure" --quiet

	assert_line 'configure: error: weft needs:'
	assert_line '  lttng-ust >= 2.13 (Debian: liblttng-ust-dev)'
	for package in pkg-config scdoc protobuf-c-compiler zlib1g-dev \
		lib{urcu,lttng-ctl,babeltrace2,glib2.0,dw,zstd,json-c,archive,protobuf-c}-dev; do
		assert_output --partial "(Debian: $package)"
	done
}

@test "--disable-cli needs only lttng-ust and liburcu, and installs only the drop-in, in any prefix" {
	offer_only lttng-ust liburcu
	"$TARBALL/configure" --quiet --disable-cli --disable-dependency-tracking CFLAGS=-O0 \
		--prefix="$PWD/mon préfixe"

	make --silent -j"$(nproc)" install

	assert_equal "$(files_in 'mon préfixe' | grep -v '^share/man/man[37]/')" \
		"$(printf 'lib/weft/%s\n' \
			liblttng-ust-{cyg-profile{-fast,},{libc,pthread}-wrapper}.so{,.1,.1.0.0} \
			libweft-dropin.so)"
	run -0 env LD_LIBRARY_PATH="$PWD/mon préfixe/lib/weft" \
		LD_PRELOAD=liblttng-ust-pthread-wrapper.so cat /proc/self/maps
	assert_output --partial "$PWD/mon préfixe/lib/weft/libweft-dropin.so"
}

@test "make uninstall removes all that make install put under DESTDIR, which has no .la file" {
	make --silent -C "$BUILD" install DESTDIR="$PWD/ma scène"
	run -0 files_in 'ma scène'
	assert_line --regexp '/weft/libweft-record\.so$'
	assert_line --regexp '/weft-collector$'
	refute_line --regexp '\.l?a$'

	make --silent -C "$BUILD" uninstall DESTDIR="$PWD/ma scène"

	assert_equal "$(find 'ma scène' ! -type d -o -name weft)" ''
}

@test "the tarball has every file that git tracks" {
	[[ -e $SOURCE/.git ]] || skip "these sources are not a git checkout"

	git -C "$SOURCE" -c core.quotePath=false ls-files >tracked

	run -1 grep -vxFf <(files_in "$TARBALL") tracked
}
