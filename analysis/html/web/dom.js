// Builds elements. Text only ever becomes a text node, so no name can turn into markup.

import { LIMIT_NOTES } from "./data.js";
import { LABEL_MEANINGS, count } from "./format.js";
import { adjust, choice, go } from "./state.js";

/** @import { Grid } from "./data.js" */

/** @typedef {Node | string | false | null | undefined | 0} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * A view is what main.js shows for one tab.
 * @typedef {object} View
 * @property {Child[]} content
 * @property {() => void} [show] It makes the content agree with the choices in the address. It is
 *   called once the content is in the document, and whenever they change.
 * @property {Record<string, () => void>} [keys] By event.key. They work wherever the focus is.
 * @property {[string, string][]} [hints] What the keys do. See keyHints().
 * @property {() => Grid | null} [grid] What it narrows its figures by. See narrowing.js.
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

/** Switches a choice on or off. @param {string} key */
export function flip(key) {
	go({ [key]: choice(key) ? "" : 1 });
}

/**
 * Makes a button that does so. main.js marks it as pressed.
 * @param {string} label @param {string} key
 */
export function toggleButton(label, key) {
	const element = button(label, () => flip(key));

	element.dataset.choice = key;
	return element;
}

/** Makes a field for a choice. main.js fills it in. @param {string} label @param {string} key */
export function searchField(label, key) {
	const field = el("input", {
		type: "search",
		placeholder: `${label} ( / )`,
		"aria-label": label,
		"data-choice": key,
	});

	field.addEventListener("input", () => adjust({ [key]: field.value }));
	return field;
}

/**
 * Makes a row of links, of which one is the current choice.
 * @param {string} label
 * @param {{ id: string, title: string, target: string, isCurrent: boolean }[]} options
 */
export function chooser(label, options) {
	const links = options.map(({ id, title, target, isCurrent }) =>
		el("a", { href: target, id: `choose-${id}`, "aria-current": isCurrent }, title),
	);

	return el("nav", { class: "chooser", "aria-label": label }, links);
}

/** Returns a test for names. It ignores case unless the text has a capital. @param {string} text */
export function matcher(text) {
	const exact = text !== text.toLowerCase();

	return (/** @type {string} */ name) => (exact ? name : name.toLowerCase()).includes(text);
}

/** @param {string} target @param {...Child} label */
export function link(target, ...label) {
	return el("a", { href: target }, label);
}

/** Makes a link for the end of a card's title. @param {string} target @param {string} label */
export function moreLink(target, label) {
	return el("a", { href: target, class: "more" }, label);
}

/** Returns what to show when the pointer rests on a name. @param {string} name */
export function tooltipOf(name) {
	return LABEL_MEANINGS.has(name) ? `${name}: ${LABEL_MEANINGS.get(name)}` : name;
}

/** Shows a name from the traced program, or a short form of it. @param {string} name */
export function code(name, label = name) {
	return el(
		"code",
		{ title: tooltipOf(name), class: LABEL_MEANINGS.has(name) && "label" },
		label,
	);
}

/** @param {number} part @param {number} whole @param {string} colour A variable of theme.css. */
export function bar(part, whole, colour) {
	const width = whole ? Math.min(100, (100 * part) / whole) : 0;
	const filling = el("span", { style: `width: ${width}%; background: var(--${colour})` });

	return el("span", "bar", part > 0 && filling);
}

/** @param {string} colour @param {...Child} meaning */
export function swatch(colour, ...meaning) {
	return el("span", "swatch", el("i", { style: `background: var(--${colour})` }), meaning);
}

/**
 * Draws the parts of a whole side by side.
 * @param {{ colour: string, size: number, title: string }[]} parts
 */
export function splitBar(parts) {
	const whole = sumOf(parts.map(({ size }) => size));
	const pieces = parts
		.filter(({ size }) => size)
		.map(({ colour, size, title }) =>
			el("span", {
				title,
				style: `width: ${(100 * size) / whole}%; background: var(--${colour})`,
			}),
		);

	return el("span", "split", pieces);
}

/**
 * Shows the first @open blocks, and puts the others in a collapsed section.
 * @param {HTMLElement[]} blocks @param {number} open @param {(more: number) => string} summary
 */
export function collapseAfter(blocks, open, summary) {
	const rest = blocks.slice(open);

	return [
		...blocks.slice(0, open),
		rest.length > 0 && el("details", "", el("summary", "", summary(rest.length)), rest),
	];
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

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
	return Math.max(low, Math.min(high, value));
}

/** @template T @param {T[]} items @param {(item: T) => number} size @returns {T | undefined} */
export function largest(items, size) {
	return items.reduce((best, item) => (size(item) > size(best) ? item : best), items[0]);
}

/** @param {number[]} numbers */
export function sumOf(numbers) {
	return numbers.reduce((sum, number) => sum + number, 0);
}
