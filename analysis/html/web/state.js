// Keeps all the reader's choices in the address, so that Back, a reload and a copied address show
// the same view. An address is #VIEW?KEY=VALUE&..., and has the choices of every view.

import { data } from "./data.js";

/** @typedef {Record<string, string | number>} Changes An empty value clears its choice. */

/** An address may also give a view's first choices by position, as in #flame/cpu/parse. */
const POSITIONAL = new Map([
	["locks", ["lock"]],
	["timeline", ["longest"]],
	["flame", ["metric", "search"]],
	["source", ["file", "line", "metric"]],
]);

/** Browsers limit how often the address may change, so a drag or a scroll is saved at its end. */
const SETTLING_MS = 150;

/** @type {Map<string, string>} */
let choices = new Map();
let showChoices = () => {};
let savingTimer = 0;

/** Returns "" for a choice that was not made. @param {string} key */
export function choice(key) {
	return choices.get(key) ?? "";
}

/** Returns NaN, which is no position in any list, if it was not made. @param {string} key */
export function numberChoice(key) {
	return parseInt(choice(key), 10);
}

/**
 * Makes the target of a link. Following it keeps the other choices.
 * @param {string} view @param {Changes} changes
 */
export function address(view, changes = {}) {
	const pairs = Object.entries(changes).map(([key, value]) => [key, String(value)]);
	const query = String(new URLSearchParams(pairs)).replaceAll("%2C", ",");

	return `#${view}${query && "?"}${query}`;
}

/** @param {string} hash */
function parseAddress(hash) {
	const [path, query] = hash.slice(1).split("?", 2);
	const [view, ...parts] = path.split("/");
	const keys = POSITIONAL.get(view) ?? [];
	const pairs = keys.slice(0, parts.length).map((key, i) => `${key}=${parts[i]}`);

	return { ...Object.fromEntries(new URLSearchParams([...pairs, query ?? ""].join("&"))), view };
}

/** @param {Changes} changes */
function applyChanges(changes) {
	for (const [key, value] of Object.entries(changes))
		if (value === "") choices.delete(key);
		else choices.set(key, String(value));
}

function scrollers() {
	return [document.documentElement, ...document.querySelectorAll(".scroller, .lanes")];
}

function currentAddress() {
	const { view, ...others } = Object.fromEntries(choices);

	return address(view, others);
}

function saveAddress() {
	const [page, ...inner] = scrollers();
	const matters = page.scrollTop || inner.some((each) => each.scrollHeight > each.clientHeight);
	const positions = [page, ...inner].map((each) => Math.round(each.scrollTop));

	clearTimeout(savingTimer);
	applyChanges({ scroll: matters ? positions.join() : "" });
	if (currentAddress() !== location.hash)
		history.replaceState(history.state, "", currentAddress());
}

/**
 * Saves choices that are on the screen already, once they stop changing.
 * @param {Changes} changes
 */
export function remember(changes) {
	applyChanges(changes);
	clearTimeout(savingTimer);
	savingTimer = setTimeout(saveAddress, SETTLING_MS);
}

/** Shows other choices, in the same entry of the history. @param {Changes} changes */
export function adjust(changes) {
	applyChanges(changes);
	showChoices();
	saveAddress();
}

/**
 * Shows other choices in a new entry of the history, so that Back undoes them.
 * @param {Changes} changes
 */
export function go(changes) {
	saveAddress();
	applyChanges(changes);
	if (currentAddress() !== location.hash)
		history.pushState({ hasEarlier: true }, "", currentAddress());
	adjust({});
}

/** Goes back, but never leaves the page. */
export function goBack() {
	if (history.state?.hasEarlier) history.back();
}

function readAddress() {
	// A theme is not a step that Back should undo.
	const theme = choice("theme");

	clearTimeout(savingTimer);
	choices = new Map();
	applyChanges(parseAddress(location.hash || `#${data.first_view}`));
	if (theme) applyChanges({ theme });

	const positions = choice("scroll") || (history.state ? "0" : "");

	showChoices();
	if (positions) {
		const tops = positions.split(",").map(Number);

		scrollers().forEach((each, i) => (each.scrollTop = tops[i] ?? each.scrollTop));
	}
	saveAddress();
}

/** @param {MouseEvent} event */
function followLink(event) {
	const { target, ctrlKey, metaKey, shiftKey } = event;
	const anchor = target instanceof Element && target.closest("a");

	if (!anchor || ctrlKey || metaKey || shiftKey) return;
	event.preventDefault();
	go(parseAddress(anchor.hash));
}

/** Calls @show now, and whenever the choices change. @param {() => void} show */
export function followAddress(show) {
	showChoices = show;
	history.scrollRestoration = "manual";
	readAddress();
	addEventListener("popstate", readAddress);
	addEventListener("click", followLink);
	addEventListener("scroll", () => remember({}), { capture: true });
}
