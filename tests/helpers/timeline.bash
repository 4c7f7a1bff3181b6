# shellcheck shell=bash
# For the tests that record programs/story.c.

build_story() {
	build story -finstrument-functions -finstrument-functions-exclude-file-list=scene.h,script.h
}

# tell_story SCENE...
tell_story() {
	weft record --calls=trace -- "$PROGRAMS/story" "$@"
}

# place MARK: as the outputs show that line.
place() {
	echo "story.c:$(line_of story.c "$1")"
}
