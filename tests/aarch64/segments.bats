#!/usr/bin/env bats
# How the libraries are laid out, which matters on machines that qemu does not imitate.

load ../helpers/base

setup_file() {
	FOLDER=$(library_folder)
	export FOLDER
}

teardown_file() { :; }

segments_of() {
	readelf --wide --segments "$1" | grep ' LOAD '
}

@test "each library can be loaded with pages of 64 KiB" {
	for library in "$FOLDER"/*.so; do
		assert_equal "$(segments_of "$library" | awk '{ print $NF }' | sort -u)" 0x10000
	done
}

@test "a library that withdraws symbols has no code in their segment" {
	for library in "$FOLDER"/{libweft-record,liblttng-ust-libc-wrapper}.so; do
		run -0 segments_of "$library"
		assert_line --index 0 --regexp ' R +0x10000$'
	done
}
