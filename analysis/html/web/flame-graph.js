// A flame graph, with the callers on top. Only boxes wide enough to see are elements.

import { frameAt, rowsOf } from "./data.js";
import { el, fill, onKeys } from "./dom.js";
import { looksOf } from "./functions.js";

/** @import { Frame, Metric } from "./data.js" */

/**
 * @typedef {object} Box
 * @property {string} name
 * @property {Frame} [frame] The root has none, nor has a box for those that were merged.
 * @property {Box} [parent]
 * @property {Box[]} children The largest first.
 * @property {number} total
 * @property {number} self
 */

const ROW_HEIGHT = 21;
const CALLERS_SHOWN = 12;
const ROWS_SHOWN = 200;
const BOXES_SHOWN = 5000;

/** A parent comes before its children. @param {Metric} metric */
function readBoxes(metric) {
	/** @type {Box[]} */
	const boxes = [{ name: "all", children: [], total: metric.total, self: 0 }];

	/** @param {Box} parent @param {string} name @param {number} total @param {number} self @param {Frame} [frame] */
	function add(parent, name, total, self, frame) {
		const box = { name, frame, parent, children: [], total, self };

		boxes.push(box);
		parent.children.push(box);
	}

	for (const [parent, position, total, self] of rowsOf(metric.boxes, 4)) {
		const frame = frameAt(position);

		add(boxes[parent], frame.name, total, self, frame);
	}
	for (const box of [...boxes]) {
		const rest = box.children.reduce((sum, child) => sum - child.total, box.total - box.self);

		if (rest > 0) add(box, "[merged]", rest, rest);
	}
	return boxes;
}

/** One function has one shade, wherever it is. @param {string} name */
function shadeOf(name) {
	let hash = 0;

	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
	return 26 + (hash % 30);
}

export class FlameGraph {
	/** @type {Map<Element, Box>} */
	#drawn = new Map();
	/** @type {Set<Box>} */
	#found = new Set();
	/** Those with something found beneath them. @type {Set<Box>} */
	#leading = new Set();
	#searching = false;
	#boxes;
	#zoomed;
	#chosen;
	#describe;

	/** @param {Metric} metric @param {(box: Box) => void} describe Told of what is pointed at. */
	constructor(metric, describe) {
		this.#boxes = readBoxes(metric);
		this.#zoomed = this.#chosen = this.#boxes[0];
		this.#describe = describe;
		this.element = el("div", {
			class: "flame",
			tabindex: 0,
			role: "application",
			"aria-label": `Flame graph of ${metric.name}`,
			style: `--hue: var(--${looksOf(metric).colour})`,
		});
		this.#listen();
	}

	/** @param {Box} box */
	zoom(box = this.#boxes[0]) {
		this.#zoomed = this.#chosen = box;
		this.draw();
	}

	/** Returns how much lies in or beneath what matches. @param {(name: string) => boolean} [matches] */
	search(matches) {
		const covered = new Set();
		let total = 0;

		this.#searching = matches !== undefined;
		this.#found = new Set(this.#boxes.filter((box) => box.frame && matches?.(box.name)));
		this.#leading = new Set();
		for (const box of this.#boxes) {
			if (this.#found.has(box) && !covered.has(box.parent)) total += box.total;
			if (this.#found.has(box) || covered.has(box.parent)) covered.add(box);
		}
		for (const box of [...this.#boxes].reverse())
			if (box.parent && (this.#found.has(box) || this.#leading.has(box)))
				this.#leading.add(box.parent);
		this.draw();
		return total;
	}

	/** Chooses the next box that matches, from the largest down. */
	chooseFound() {
		const found = [...this.#found];

		this.#choose(found[(found.indexOf(this.#chosen) + 1) % found.length]);
	}

	draw() {
		const scale = this.element.clientWidth / this.#zoomed.total;
		const callers = [];

		for (let box = this.#zoomed.parent; box && callers.length < CALLERS_SHOWN; box = box.parent)
			callers.unshift(box);
		this.#drawn.clear();
		callers.forEach((box, row) => this.#drawBox(box, row, 0, 1).classList.add("caller"));

		const queue = [{ box: this.#zoomed, row: callers.length, left: 0 }];
		let rows = 0;

		// Row by row, so that a limit takes the deepest boxes.
		for (const { box, row, left } of queue) {
			const whole = this.#zoomed.total;
			const element = this.#drawBox(box, row, left / whole, box.total / whole);
			let next = left;

			rows = row + 1;
			if (rows >= ROWS_SHOWN || queue.length >= BOXES_SHOWN) {
				element.classList.toggle("continued", box.children.length > 0);
				continue;
			}
			for (const child of box.children) {
				if (child.total * scale >= 1) queue.push({ box: child, row: rows, left: next });
				next += child.total;
			}
		}
		fill(this.element, [...this.#drawn.keys()]);
		this.element.style.height = `${rows * ROW_HEIGHT}px`;
		this.#describe(this.#chosen);
	}

	/** @param {Box} box @param {number} row @param {number} left @param {number} width */
	#drawBox(box, row, left, width) {
		const place = `top: ${row * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%`;
		const element = el(
			"div",
			{ style: `${place}; --shade: ${shadeOf(box.name)}%` },
			width > 0.015 && box.name,
		);

		element.classList.toggle("plumbing", box.frame?.plumbing ?? true);
		element.classList.toggle("chosen", box === this.#chosen);
		element.classList.toggle("found", this.#found.has(box));
		element.classList.toggle(
			"passed",
			this.#searching && !this.#found.has(box) && !this.#leading.has(box),
		);
		this.#drawn.set(element, box);
		return element;
	}

	/** Zooms only if the box is not in sight. @param {Box} [box] */
	#choose(box) {
		if (!box) return;

		const isDrawn = () => [...this.#drawn.values()].includes(box);
		const isAbove = [...this.#drawn].some(
			([element, each]) => each === box && element.classList.contains("caller"),
		);

		if (!isDrawn() && box.parent) this.zoom(box.parent);
		if (!isDrawn() || isAbove) this.zoom(box);
		this.#chosen = box;
		for (const [element, each] of this.#drawn)
			if (element.classList.toggle("chosen", each === box))
				element.scrollIntoView({ block: "nearest" });
		this.#describe(box);
	}

	/** @param {number} step */
	#chooseSibling(step) {
		const siblings = this.#chosen.parent?.children ?? [];

		this.#choose(siblings[siblings.indexOf(this.#chosen) + step]);
	}

	#listen() {
		const boxAt = (/** @type {Event} */ { target }) =>
			target instanceof Element ? this.#drawn.get(target) : undefined;

		this.element.addEventListener("click", (event) => {
			if (boxAt(event)) this.zoom(boxAt(event));
		});
		this.element.addEventListener("mousemove", (event) =>
			this.#describe(boxAt(event) ?? this.#chosen),
		);
		this.element.addEventListener("mouseleave", () => this.#describe(this.#chosen));
		onKeys(this.element, {
			ArrowUp: () => this.#choose(this.#chosen.parent),
			ArrowDown: () => this.#choose(this.#chosen.children[0]),
			ArrowLeft: () => this.#chooseSibling(-1),
			ArrowRight: () => this.#chooseSibling(1),
			Enter: () => this.zoom(this.#chosen),
			Escape: () => this.zoom(),
			n: () => this.chooseFound(),
		});
	}
}
