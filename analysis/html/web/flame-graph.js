// Draws a flame graph, with the callers on top. Only nodes wide enough to see get elements.

import { frameAt, rowsOf } from "./data.js";
import { el, onKeys, setChildren } from "./dom.js";

/** @import { Frame, Metric } from "./data.js" */

/**
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {Frame} [frame] The root and the "[merged]" nodes have none.
 * @property {FlameNode} [parent]
 * @property {FlameNode[]} children The largest comes first.
 * @property {number} total
 * @property {number} self
 */

const ROW_HEIGHT = 21;
const CALLERS_SHOWN = 12;
const ROWS_SHOWN = 200;
const NODES_SHOWN = 5000;

/** Returns all nodes, each parent before its children. @param {Metric} metric */
function readNodes(metric) {
	/** @type {FlameNode[]} */
	const nodes = [{ name: "all", children: [], total: metric.total, self: 0 }];

	/**
	 * @param {FlameNode} parent @param {string} name
	 * @param {number} total @param {number} self @param {Frame} [frame]
	 */
	function add(parent, name, total, self, frame) {
		const node = { name, frame, parent, children: [], total, self };

		nodes.push(node);
		parent.children.push(node);
	}

	for (const [parent, position, total, self] of rowsOf(metric.nodes, 4)) {
		const frame = frameAt(position);

		add(nodes[parent], frame.name, total, self, frame);
	}
	for (const node of [...nodes]) {
		const rest = node.children.reduce(
			(sum, child) => sum - child.total,
			node.total - node.self,
		);

		if (rest > 0) add(node, "[merged]", rest, rest);
	}
	return nodes;
}

/** A function has the same shade wherever it appears. @param {string} name */
function shadeOf(name) {
	let hash = 0;

	for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 1009;
	return 26 + (hash % 30);
}

export class FlameGraph {
	/** @type {Map<Element, FlameNode>} */
	#drawn = new Map();
	/** @type {Set<FlameNode>} */
	#found = new Set();
	/** The nodes that have a match beneath them. @type {Set<FlameNode>} */
	#aboveFound = new Set();
	#searching = false;
	#nodes;
	#zoomed;
	#chosen;
	#describe;

	/** @param {Metric} metric @param {(node: FlameNode) => void} describe Gets the current node. */
	constructor(metric, describe) {
		this.#nodes = readNodes(metric);
		this.#zoomed = this.#chosen = this.#nodes[0];
		this.#describe = describe;
		this.element = el("div", {
			class: "flame",
			tabindex: 0,
			role: "application",
			"aria-label": `Flame graph of ${metric.name}`,
			style: `--hue: var(--${metric.colour})`,
		});
		this.#listen();
	}

	/** @param {FlameNode} node */
	zoom(node = this.#nodes[0]) {
		this.#zoomed = this.#chosen = node;
		this.draw();
	}

	/**
	 * Highlights the nodes that match, and returns the cost in or beneath them.
	 * @param {(name: string) => boolean} [matches]
	 */
	search(matches) {
		const covered = new Set();
		let total = 0;

		this.#searching = matches !== undefined;
		this.#found = new Set(this.#nodes.filter((node) => node.frame && matches?.(node.name)));
		this.#aboveFound = new Set();
		for (const node of this.#nodes) {
			if (this.#found.has(node) && !covered.has(node.parent)) total += node.total;
			if (this.#found.has(node) || covered.has(node.parent)) covered.add(node);
		}
		for (const node of [...this.#nodes].reverse())
			if (node.parent && (this.#found.has(node) || this.#aboveFound.has(node)))
				this.#aboveFound.add(node.parent);
		this.draw();
		return total;
	}

	/** Chooses the next node that matches, from the largest down. */
	chooseFound() {
		const found = [...this.#found];

		this.#choose(found[(found.indexOf(this.#chosen) + 1) % found.length]);
	}

	draw() {
		const scale = this.element.clientWidth / this.#zoomed.total;
		const callers = [];

		for (
			let node = this.#zoomed.parent;
			node && callers.length < CALLERS_SHOWN;
			node = node.parent
		)
			callers.unshift(node);
		this.#drawn.clear();
		callers.forEach((node, row) => this.#drawNode(node, row, 0, 1).classList.add("caller"));

		const queue = [{ node: this.#zoomed, row: callers.length, left: 0 }];
		let rows = 0;

		// This goes row by row, so that a limit drops the deepest nodes.
		for (const { node, row, left } of queue) {
			const whole = this.#zoomed.total;
			const element = this.#drawNode(node, row, left / whole, node.total / whole);
			let next = left;

			rows = row + 1;
			if (rows >= ROWS_SHOWN || queue.length >= NODES_SHOWN) {
				element.classList.toggle("continued", node.children.length > 0);
				continue;
			}
			for (const child of node.children) {
				if (child.total * scale >= 1) queue.push({ node: child, row: rows, left: next });
				next += child.total;
			}
		}
		setChildren(this.element, [...this.#drawn.keys()]);
		this.element.style.height = `${rows * ROW_HEIGHT}px`;
		this.#describe(this.#chosen);
	}

	/** @param {FlameNode} node @param {number} row @param {number} left @param {number} width */
	#drawNode(node, row, left, width) {
		const place = `top: ${row * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%`;
		const element = el(
			"div",
			{ style: `${place}; --shade: ${shadeOf(node.name)}%` },
			width > 0.015 && node.name,
		);

		element.classList.toggle("system", node.frame?.isSystem ?? true);
		element.classList.toggle("chosen", node === this.#chosen);
		element.classList.toggle("found", this.#found.has(node));
		element.classList.toggle(
			"dimmed",
			this.#searching && !this.#found.has(node) && !this.#aboveFound.has(node),
		);
		this.#drawn.set(element, node);
		return element;
	}

	/** Chooses a node, and zooms only if it is not in sight. @param {FlameNode} [node] */
	#choose(node) {
		if (!node) return;

		const isDrawn = () => [...this.#drawn.values()].includes(node);
		const isAbove = [...this.#drawn].some(
			([element, each]) => each === node && element.classList.contains("caller"),
		);

		if (!isDrawn() && node.parent) this.zoom(node.parent);
		if (!isDrawn() || isAbove) this.zoom(node);
		this.#chosen = node;
		for (const [element, each] of this.#drawn)
			if (element.classList.toggle("chosen", each === node))
				element.scrollIntoView({ block: "nearest" });
		this.#describe(node);
	}

	/** @param {number} step */
	#chooseSibling(step) {
		const siblings = this.#chosen.parent?.children ?? [];

		this.#choose(siblings[siblings.indexOf(this.#chosen) + step]);
	}

	#listen() {
		const nodeAt = (/** @type {Event} */ { target }) =>
			target instanceof Element ? this.#drawn.get(target) : undefined;

		this.element.addEventListener("click", (event) => {
			if (nodeAt(event)) this.zoom(nodeAt(event));
		});
		this.element.addEventListener("mousemove", (event) =>
			this.#describe(nodeAt(event) ?? this.#chosen),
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
