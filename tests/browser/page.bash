# shellcheck shell=bash
# Helpers for the tests of the HTML report.

# visit FILE STEP...: see visit.js. Any error in the page, or any request, fails it.
visit() {
	need_namespaces # For Chromium's sandbox.
	run -0 node "$TESTS/browser/visit.js" "$@"
}

# data_of FILE FILTER: runs a jq filter on the data that the page carries.
data_of() {
	sed -n 's|.*<script id="data" type="application/json">\(.*\)</script>|\1|p' "$1" | jq -rc "$2"
}

# shown NS: a duration as the page shows it.
shown() {
	awk -v ns="$1" 'BEGIN {
		split("ns µs ms s", units)
		for (unit = 1; ns >= 999.5 && unit < 4; unit++) ns /= 1000
		printf "%.*f %s", (unit == 1 || ns >= 99.95) ? 0 : (ns >= 9.995) ? 1 : 2, ns, units[unit]
	}'
}

# These steps print "true" if the page is no wider than the window, and if the chosen box of a flame
# graph is in the window.
# shellcheck disable=SC2034
FITS='print:document.documentElement.scrollWidth <= document.documentElement.clientWidth'
# shellcheck disable=SC2034
BOX_IN_VIEW='print:{ const { top, bottom } = document.querySelector(".flame .chosen").getBoundingClientRect(); top >= 0 && bottom <= innerHeight }'
