# shellcheck shell=bash
# Helpers for the tests that record programs/timeline.c.

build_timeline() {
	build timeline -finstrument-functions -finstrument-functions-exclude-file-list=cases.h,script.h
}

# record_timeline CASE...
record_timeline() {
	weft record --calls=trace -- "$PROGRAMS/timeline" "$@"
}
