// Formats numbers and names as the text report does.

/** @import { StackAndThreads, Thread, Unit } from "./data.js" */

const GROUPED = new Intl.NumberFormat("en-US");

/** What the frames mean that stand for no code. */
export const LABEL_MEANINGS = new Map([
	["[weft]", "time that weft itself took, or for which it held a thread up"],
	["[wake-up]", "the waiter had been released, but was not yet running"],
	["[unknown]", "a holder that was not seen, or code that lies in no file"],
	["[time-out]", "nobody came before the deadline"],
	["[thread exit]", "the wait ended when the thread exited"],
	["[no stack]", "the trace does not have this stack"],
	["[not sampled]", "no sample fell in this time, so it has no stack"],
	["[truncated]", "the stack's outer frames are missing"],
	["[merged]", "boxes that were too small for the page to keep"],
	["[vdso]", "the kernel's code for reading clocks"],
	["[runnable]", "the thread could have run, but had no CPU"],
	["[unexplained]", "the trace does not say what the thread was doing"],
]);

/** @param {number} value */
export function count(value) {
	return GROUPED.format(value);
}

/** Formats a duration with three significant digits. @param {number} ns */
export function duration(ns) {
	const units = ["ns", "µs", "ms", "s"];
	let unit = 0;
	let value = ns;

	for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;

	const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;

	return `${value.toFixed(decimals)} ${units[unit]}`;
}

/**
 * Formats a time since the trace's start, with enough digits to distinguish times that are @step
 * apart.
 * @param {number} ns @param {number} step
 */
export function timestamp(ns, step) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(Math.abs(ns), 1)) / 3));
	const decimals = Math.max(0, 3 * power - Math.floor(Math.log10(Math.max(step, 1))));
	const unit = ["ns", "µs", "ms", "s"][power];

	return ns ? `${(ns / 1000 ** power).toFixed(decimals)} ${unit}` : "0";
}

/** @param {number} value */
export function bytes(value) {
	const units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
	const power = Math.min(units.length, Math.floor(Math.log2(Math.max(value, 1)) / 10));

	return power
		? `${(value / 1024 ** power).toFixed(1)} ${units[power - 1]}`
		: plural(value, "byte");
}

/** @param {number} value @param {Unit} unit */
export function amount(value, unit) {
	return { ns: duration, bytes, count }[unit](value);
}

/** This mark comes before an estimate, as in every other output. */
export const ESTIMATE = "~";

/** For a function with untimed calls: in place of its time, or before the measured part. */
export const COUNTED_ONLY = "counted only";
export const AT_LEAST = "≥ ";

/** @param {number} value @param {Unit} unit @param {boolean} isEstimate */
export function markedAmount(value, unit, isEstimate) {
	return `${isEstimate ? ESTIMATE : ""}${amount(value, unit)}`;
}

/** Never rounds a share to 0% or to 100%. @param {number} part @param {number} whole */
export function percent(part, whole) {
	const share = whole ? (100 * part) / whole : 0;

	if (share > 0 && share < 0.1) return "<0.1%";
	if (share > 99.9 && share < 100) return ">99.9%";
	return `${share.toFixed(share % 100 && (share < 9.95 || share >= 99.5) ? 1 : 0)}%`;
}

/** @param {number} number @param {string} one */
export function plural(number, one, many = `${one}s`) {
	return `${count(number)} ${number === 1 ? one : many}`;
}

/**
 * Joins the parts with dots, and skips those that are empty.
 * @param {(string | number | false | null | undefined)[]} parts
 */
export function joinParts(...parts) {
	return parts.filter(Boolean).join(" · ");
}

/** @param {string} path */
export function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {Thread} thread */
export function threadName({ tid, name }) {
	const id = tid > 0 ? `thread ${tid}` : "an unknown thread";

	return name ? `${name} (${id})` : id;
}

/** @param {StackAndThreads} row */
export function threadsOf({ threads, threads_more, threads_truncated }) {
	if (!threads_more) return threads.map(threadName).join(", ");
	return `${threads_truncated ? "over " : ""}${threads_more} threads`;
}

/**
 * Returns round values for about @wanted marks on an axis.
 * @param {number} from @param {number} to @param {number} wanted
 */
export function ticks(from, to, wanted) {
	const rough = Math.max((to - from) / Math.max(wanted, 1), 1);
	const power = 10 ** Math.floor(Math.log10(rough));
	const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
	const first = Math.ceil(from / step);
	const length = Math.floor(to / step) - first + 1;

	return { step, values: Array.from({ length }, (_, i) => (first + i) * step) };
}
