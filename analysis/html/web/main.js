// Starts the page. It sets up the header and the theme, and shows the view that the address names.

import { changesView } from "./changes.js";
import { data } from "./data.js";
import { el, keyHints, setChildren } from "./dom.js";
import { findingsView } from "./findings.js";
import { flameView } from "./flame.js";
import { bytes, duration, joinParts, plural } from "./format.js";
import { heapView } from "./heap.js";
import { locksView } from "./locks.js";
import { memoryView } from "./memory.js";
import { clearNarrowing, narrowingNotice, underNotice } from "./narrowing.js";
import { sourceView } from "./source.js";
import { address, adjust, choice, followAddress, go, goBack, remember } from "./state.js";
import { threadsView } from "./threads.js";
import { timelineView } from "./timeline.js";

/** @import { View } from "./dom.js" */

/**
 * Each view is made when it is first shown.
 * @type {{ name: string, title: string, make: () => View, made?: View }[]}
 */
const VIEWS = data.difference
	? [
			{ name: "changes", title: "Changes", make: changesView },
			{ name: "flame", title: "Flame graphs", make: flameView },
		]
	: [
			{ name: "findings", title: "Findings", make: findingsView },
			{ name: "locks", title: "Locks", make: locksView },
			{ name: "timeline", title: "Timeline", make: timelineView },
			{ name: "flame", title: "Flame graphs", make: flameView },
			{ name: "heap", title: "Heap", make: heapView },
			{ name: "source", title: "Source", make: sourceView },
			{ name: "threads", title: "Threads", make: threadsView },
			{ name: "memory", title: "Memory", make: memoryView },
		];

/** These keys work in every view. @type {Record<string, () => void>} */
const SHORTCUTS = {
	...Object.fromEntries(VIEWS.map(({ name }, i) => [i + 1, () => go({ view: name })])),
	"/": () => document.querySelector("input")?.select(),
	b: goBack,
	Backspace: goBack,
	c: clearNarrowing,
	t: switchTheme,
	"?": showHelp,
};

/** @type {[string, string][]} */
const SHORTCUT_HINTS = [
	[VIEWS.map((_, i) => i + 1).join(" "), "views"],
	["/", "search"],
	["b", "back"],
	["c", "clear the selection"],
	["t", "light or dark"],
	["?", "this list"],
];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {View | undefined} */
let shownView;

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

function reportSummary() {
	const { host, pid, thread, under, from_ns, to_ns } = data.selection;
	const part = joinParts(
		host && `host ${host}`,
		pid && `process ${pid}`,
		thread && `thread ${thread}`,
		under && `under ${under}`,
		from_ns && `from ${duration(from_ns)}`,
		to_ns && `until ${duration(to_ns)}`,
	);

	return [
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
	];
}

function showHeader() {
	const { difference } = data;
	const command = (difference?.after ?? data).command || "(unnamed)";
	const tabs = VIEWS.map(({ name, title }, i) =>
		el(
			"a",
			{ href: address(name), "aria-keyshortcuts": i + 1 },
			title,
			el("kbd", { "aria-hidden": true }, String(i + 1)),
		),
	);

	document.title = `${command} · weft`;
	byId("command").textContent = byId("command").title = command;
	setChildren(
		byId("summary"),
		difference
			? [
					`${difference.before.path} → ${difference.after.path}`,
					difference.under && el("span", "tag", `only under ${difference.under}`),
					el("span", `tag ${difference.verdict}`, difference.verdict),
				]
			: reportSummary(),
	);
	setChildren(byId("views"), tabs);
}

function isDark() {
	return choice("theme") ? choice("theme") === "dark" : systemIsDark.matches;
}

function switchTheme() {
	adjust({ theme: isDark() ? "light" : "dark" });
}

/** Makes the buttons and fields that stand for a choice agree with it. */
function showControls() {
	for (const control of document.querySelectorAll("[data-choice]")) {
		const value = choice(control.getAttribute("data-choice") ?? "");

		if (!(control instanceof HTMLInputElement)) control.ariaPressed = String(Boolean(value));
		else if (control.value !== value) control.value = value;
	}
}

function showView() {
	const entry = VIEWS.find(({ name }) => name === choice("view")) ?? VIEWS[0];
	const view = (entry.made ??= entry.make());
	const focusedId = document.activeElement?.id ?? "";

	document.documentElement.dataset.theme = isDark() ? "dark" : "light";
	byId("theme").textContent = isDark() ? "Light" : "Dark";
	[...byId("views").children].forEach((tab, i) => {
		tab.ariaCurrent = VIEWS[i] === entry ? "page" : null;
	});
	if (view !== shownView) {
		remember({ view: entry.name, scroll: "" });
		setChildren(byId("view"), view.content);
		byId("view").focus();
		scrollTo(0, 0);
	}
	shownView = view;
	setChildren(
		byId("narrowing"),
		!data.difference && underNotice(entry.name),
		narrowingNotice(view.grid?.() ?? null),
	);
	view.show?.();
	showControls();
	// A view may have replaced the element that had the keyboard's focus.
	if (document.activeElement === document.body)
		document.getElementById(focusedId)?.focus({ preventScroll: true });
}

function showHelp() {
	const dialog = /** @type {HTMLDialogElement} */ (byId("help"));

	setChildren(
		dialog,
		el("h2", "", "Keys"),
		keyHints([...(shownView?.hints ?? []), ...SHORTCUT_HINTS]),
	);
	dialog.showModal();
}

/**
 * Keys work wherever the focus is, except those that the focused element needs.
 * @param {KeyboardEvent} event
 */
function onKey(event) {
	const { key, target, ctrlKey, metaKey, altKey } = event;
	const actions = { ...SHORTCUTS, ...shownView?.keys };

	if (!(target instanceof Element) || ctrlKey || metaKey || altKey || target.closest("dialog"))
		return;
	if (target instanceof HTMLInputElement) {
		if (key !== "Enter" && key !== "Escape") return;
		byId("view").focus({ preventScroll: true });
	} else if (
		Object.hasOwn(actions, key) &&
		!(key === "Enter" && target.matches("a, button, summary"))
	) {
		actions[key]();
	} else return;
	event.preventDefault();
}

/**
 * A button or link that was clicked would otherwise keep Enter for itself.
 * @param {MouseEvent} event
 */
function onClick({ target, detail }) {
	if (target instanceof HTMLDialogElement) target.close();
	else if (detail && document.activeElement?.matches("a, button, summary"))
		byId("view").focus({ preventScroll: true });
}

showHeader();
followAddress(showView);
systemIsDark.addEventListener("change", () => adjust({}));
byId("theme").addEventListener("click", switchTheme);
byId("keys").addEventListener("click", showHelp);
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("resize", () => shownView?.redraw?.());
