// Builds elements. Text only ever becomes a text node, so no name can turn into markup.

import { LIMIT_NOTES } from "./data.js";
import { count } from "./format.js";

/** @typedef {Node | string | false | null | undefined | 0} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * A view is what main.js shows for one tab.
 * @typedef {object} View
 * @property {Child[]} content
 * @property {(params: string[]) => void} [show] It is called with the parts of the address that
 *   follow the view's name, once the content is in the document and whenever they change.
 * @property {() => void} [redraw] It is called when the width or the theme changes.
 */

/** @param {Element} parent @param {...(Child | Child[])} children */
export function setChildren(parent, ...children) {
	parent.replaceChildren();
	for (const child of children.flat()) if (child) parent.append(child);
}

/** @param {Element} element @param {Attributes} attributes */
function setAttributes(element, attributes) {
	for (const [name, value] of Object.entries(attributes))
		if (value !== undefined && value !== false) element.setAttribute(name, String(value));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string gives just the classes.
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
	const element = document.createElement(tag);

	setAttributes(
		element,
		typeof attributes === "string" ? { class: attributes || undefined } : attributes,
	);
	setChildren(element, ...children);
	return element;
}

/** @param {string} tag @param {Attributes} attributes @param {...(Child | Child[])} children */
export function svg(tag, attributes, ...children) {
	const element = document.createElementNS("http://www.w3.org/2000/svg", tag);

	setAttributes(element, attributes);
	setChildren(element, ...children);
	return element;
}

/** @param {string} label @param {() => void} action */
export function button(label, action, classes = "") {
	const element = el("button", { type: "button", class: classes || undefined }, label);

	element.addEventListener("click", action);
	return element;
}

/** @param {string} label @param {(text: string) => void} action */
export function searchField(label, action) {
	const field = el("input", {
		type: "search",
		placeholder: `${label} ( / )`,
		"aria-label": label,
	});

	field.addEventListener("input", () => action(field.value));
	return field;
}

/** Returns a test for names. It ignores case unless the text has a capital. @param {string} text */
export function matcher(text) {
	const exact = text !== text.toLowerCase();

	return (/** @type {string} */ name) => (exact ? name : name.toLowerCase()).includes(text);
}

/** @param {...(string | number)} parts */
export function address(...parts) {
	return `#${parts.map(encodeURIComponent).join("/")}`;
}

/**
 * Saves a choice in the address, so that Back returns to it.
 * @param {...(string | number)} parts
 */
export function saveAddress(...parts) {
	history.replaceState(null, "", address(...parts));
}

/** @param {string} target @param {...Child} label */
export function link(target, ...label) {
	return el("a", { href: target }, label);
}

/** Makes a link for the end of a card's title. @param {string} target @param {string} label */
export function moreLink(target, label) {
	return el("a", { href: target, class: "more" }, label);
}

/** Shows a name from the traced program. @param {string} text */
export function code(text) {
	return el("code", "", text);
}

/** @param {number} part @param {number} whole @param {string} colour A variable of theme.css. */
export function bar(part, whole, colour) {
	const width = whole ? Math.min(100, (100 * part) / whole) : 0;
	const filling = el("span", { style: `width: ${width}%; background: var(--${colour})` });

	return el("span", "bar", part > 0 && filling);
}

/** @param {Child | Child[]} title @param {...(Child | Child[])} children */
export function card(title, ...children) {
	return el("section", "card", el("h2", "", title), ...children);
}

/** Shows a large figure above its label. @param {string} value @param {string} label */
export function figure(value, label) {
	return el("div", "figure", el("strong", "", value), el("span", "", label));
}

/** Reports the rows that a limit cut from a list, if there are any. */
export function andMore(more = 0) {
	return more > 0 && el("p", "quiet", `and ${count(more)} more, which weft report --json lists`);
}

/**
 * Makes a view that has nothing to show.
 * @param {string} title @param {string} advice @returns {View}
 */
export function emptyView(title, advice) {
	return { content: [el("div", "empty", el("h2", "", title), el("p", "", advice))] };
}

/** @param {string} view */
export function limitNotes(view) {
	return LIMIT_NOTES.filter((each) => each.view === view).map((each) =>
		el("p", "merged", each.message),
	);
}

/** @param {[string, string][]} hints Each has keys, separated by spaces, and what they do. */
export function keyHints(hints) {
	const items = hints.map(([keys, meaning]) =>
		el("span", "", ...keys.split(" ").map((key) => el("kbd", "", key)), ` ${meaning}`),
	);

	return el("p", "keys", items);
}

/** @param {HTMLElement} element @param {Record<string, () => void>} actions By event.key. */
export function onKeys(element, actions) {
	element.addEventListener("keydown", (event) => {
		if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key))
			return;
		event.preventDefault();
		actions[event.key]();
	});
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
	return Math.max(low, Math.min(high, value));
}
