// Starts the page. It sets up the header and the theme, and shows the view that the address names.

import { data } from "./data.js";
import { address, el, setChildren } from "./dom.js";
import { findingsView } from "./findings.js";
import { flameView } from "./flame.js";
import { bytes, duration, joinParts, plural } from "./format.js";
import { heapView } from "./heap.js";
import { locksView } from "./locks.js";
import { sourceView } from "./source.js";
import { timelineView } from "./timeline.js";

/** @import { View } from "./dom.js" */

/**
 * Each view is made when it is first shown.
 * @type {{ name: string, title: string, make: () => View, made?: View }[]}
 */
const VIEWS = [
	{ name: "findings", title: "Findings", make: findingsView },
	{ name: "locks", title: "Locks", make: locksView },
	{ name: "timeline", title: "Timeline", make: timelineView },
	{ name: "flame", title: "Flame graphs", make: flameView },
	{ name: "heap", title: "Heap", make: heapView },
	{ name: "source", title: "Source", make: sourceView },
];

/** @type {View | undefined} */
let shownView;

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

function showHeader() {
	const { host, pid, thread, from_ns, to_ns } = data.selection;
	const command = data.command || "(unnamed)";
	const part = joinParts(
		host && `host ${host}`,
		pid && `process ${pid}`,
		thread && `thread ${thread}`,
		from_ns && `from ${duration(from_ns)}`,
		to_ns && `until ${duration(to_ns)}`,
	);

	document.title = `${command} · weft`;
	byId("command").textContent = byId("command").title = command;
	setChildren(
		byId("summary"),
		joinParts(
			duration(data.duration_ns),
			data.host_count > 1 && plural(data.host_count, "host"),
			data.process_count > 1 && plural(data.process_count, "process", "processes"),
			data.threads && plural(data.threads, "thread"),
			`trace ${bytes(data.trace_bytes)}`,
		),
		part && el("span", "tag", `only ${part}`),
		data.complete
			? el("span", "tag good", "nothing lost")
			: el("span", "tag bad", "incomplete"),
	);
	setChildren(
		byId("views"),
		VIEWS.map(({ name, title }, i) =>
			el(
				"a",
				{ href: address(name), "aria-keyshortcuts": i + 1 },
				title,
				el("kbd", { "aria-hidden": true }, String(i + 1)),
			),
		),
	);
}

function readAddress() {
	try {
		return (location.hash.slice(1) || data.first_view).split("/").map(decodeURIComponent);
	} catch {
		return [];
	}
}

function showView() {
	const [name, ...params] = readAddress();
	const entry = VIEWS.find((each) => each.name === name) ?? VIEWS[0];
	const view = (entry.made ??= entry.make());
	const focusedLinkId = document.querySelector("a:focus")?.id;

	[...byId("views").children].forEach((tab, i) => {
		tab.ariaCurrent = VIEWS[i] === entry ? "page" : null;
	});
	if (view !== shownView) {
		setChildren(byId("view"), view.content);
		byId("view").focus();
		scrollTo(0, 0);
	}
	shownView = view;
	view.show?.(params);
	// A view may have replaced the link that had the keyboard's focus.
	if (focusedLinkId) document.getElementById(focusedLinkId)?.focus();
}

/** @param {boolean} dark */
function setTheme(dark) {
	document.documentElement.dataset.theme = dark ? "dark" : "light";
	byId("theme").textContent = dark ? "Light" : "Dark";
	shownView?.redraw?.();
}

function switchTheme() {
	setTheme(document.documentElement.dataset.theme !== "dark");
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
	const { key, target, ctrlKey, metaKey, altKey } = event;
	const view = VIEWS[Number(key) - 1];
	const search = document.querySelector("input");
	const typing = target instanceof HTMLInputElement;

	if (typing || ctrlKey || metaKey || altKey) return;
	if (view) location.hash = address(view.name);
	else if (key === "t") switchTheme();
	else if (key === "/" && search) search.select();
	else return;
	event.preventDefault();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

setTheme(systemIsDark.matches);
showHeader();
showView();
systemIsDark.addEventListener("change", () => setTheme(systemIsDark.matches));
byId("theme").addEventListener("click", switchTheme);
addEventListener("keydown", onShortcut);
addEventListener("hashchange", showView);
addEventListener("resize", () => shownView?.redraw?.());
