// Draws a flame graph, and moves in it. Only nodes wide enough to see get elements.

import { changeColour } from "./changes.js";
import { el, matcher, setChildren, tooltipOf } from "./dom.js";
import { adjust, choice, go } from "./state.js";

/** @import { FlameNode } from "./flame-nodes.js" */

const ROW_HEIGHT = 21;
const CALLERS_SHOWN = 12;
const ROWS_SHOWN = 200;
const NODES_SHOWN = 5000;

/** A function has the same shade wherever it appears. @param {FlameNode} node */
function shadeOf({ frame }) {
	return 26 + (((frame?.nameId ?? 0) * 17) % 30);
}

/** Names a node in the address. @param {FlameNode} node */
function nodeKey(node) {
	return node.parent ? node.id.toString(36) : "";
}

export class FlameGraph {
	element = el("div", {
		class: "flame",
		tabindex: 0,
		role: "application",
		"aria-label": "Flame graph",
	});
	/** @type {FlameNode[]} */
	#nodes = [];
	/** @type {Map<Element, FlameNode>} */
	#drawn = new Map();
	/** @type {Set<FlameNode>} */
	#found = new Set();
	/** The nodes that have a match beneath them. @type {Set<FlameNode>} */
	#aboveFound = new Set();
	#zoomed = this.#nodes[0];
	#chosen = this.#nodes[0];
	#lastPlace = "";
	#describe;

	/** @param {(node: FlameNode) => void} describe It gets the node to say more about. */
	constructor(describe) {
		const nodeAt = (/** @type {Event} */ { target }) =>
			target instanceof Element ? this.#drawn.get(target) : undefined;

		this.#describe = describe;
		this.element.addEventListener("click", (event) => this.#zoom(nodeAt(event)));
		this.element.addEventListener("mousemove", (event) =>
			describe(nodeAt(event) ?? this.#chosen),
		);
		this.element.addEventListener("mouseleave", () => describe(this.#chosen));
	}

	keys = {
		ArrowUp: () => this.#chooseVertically(!choice("flipped")),
		ArrowDown: () => this.#chooseVertically(Boolean(choice("flipped"))),
		ArrowLeft: () => this.#chooseSibling(-1),
		ArrowRight: () => this.#chooseSibling(1),
		Enter: () => this.#zoom(this.#chosen),
		Escape: () => this.#zoom(this.#nodes[0]),
		n: () => this.chooseFound(1),
		N: () => this.chooseFound(-1),
	};

	/** Draws the tree as the address says. @param {FlameNode[]} nodes @param {string} colour */
	show(nodes, colour) {
		const matches = matcher(choice("search"));
		const nodeNamed = (/** @type {string} */ key) => {
			const id = parseInt(choice(key), 36);

			return nodes.find((node) => node.id === id);
		};
		const place = ["zoom", "box", "flipped"].map(choice).join("");

		this.#nodes = nodes;
		this.#zoomed = nodeNamed("zoom") ?? nodes[0];
		this.#chosen = nodeNamed("box") ?? this.#zoomed;
		this.#found = new Set(
			choice("search") ? nodes.filter(({ frame, name }) => frame && matches(name)) : [],
		);
		this.#aboveFound = new Set();
		for (const node of [...nodes].reverse())
			if (node.parent && (this.#found.has(node) || this.#aboveFound.has(node)))
				this.#aboveFound.add(node.parent);
		this.element.style.setProperty("--hue", `var(--${colour})`);
		this.draw();
		if (place !== this.#lastPlace)
			this.element.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
		this.#lastPlace = place;
	}

	/** Chooses the next or the previous node that matches. @param {number} step */
	chooseFound(step) {
		const found = [...this.#found].sort((a, b) => b.total - a.total);
		const position = found.indexOf(this.#chosen);

		this.#choose(found.at(position < 0 ? 0 : (position + step) % found.length), go);
	}

	draw() {
		if (!this.element.isConnected) return;

		const whole = this.#zoomed.total;
		const scale = this.element.clientWidth / whole;
		const callers = [];

		for (let up = this.#zoomed.parent; up && callers.length < CALLERS_SHOWN; up = up.parent)
			callers.unshift(up);
		this.#drawn.clear();
		callers.forEach((node, row) => this.#drawNode(node, row, 0, 1).classList.add("caller"));

		const queue = [{ node: this.#zoomed, row: callers.length, left: 0 }];
		let rows = 0;

		// This goes row by row, so that a limit drops the deepest nodes.
		for (const { node, row, left } of queue) {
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
		const edge = `${choice("flipped") ? "bottom" : "top"}: ${row * ROW_HEIGHT}px`;
		const colour = node.change ? changeColour(node.change) : `--shade: ${shadeOf(node)}%`;
		const element = el(
			"div",
			{
				style: `${edge}; left: ${100 * left}%; width: ${100 * width}%; ${colour}`,
				title: tooltipOf(node.name),
			},
			width > 0.015 && (node.frame?.label ?? node.name),
		);
		const isNearFound = this.#found.has(node) || this.#aboveFound.has(node);

		element.classList.toggle("system", !node.change && (node.frame?.isSystem ?? true));
		element.classList.toggle("chosen", node === this.#chosen);
		element.classList.toggle("found", this.#found.has(node));
		element.classList.toggle("dimmed", Boolean(choice("search")) && !isNearFound);
		this.#drawn.set(element, node);
		return element;
	}

	/** @param {FlameNode} [node] */
	#zoom(node) {
		if (node) go({ zoom: nodeKey(node), box: "" });
	}

	/** Chooses a node, and zooms only if it is not in sight. @param {FlameNode} [node] */
	#choose(node, move = adjust) {
		if (!node) return;

		const element = [...this.#drawn].find(([, each]) => each === node)?.[0];
		const parent = node.parent ?? node;
		const showsUnderParent = node.total * this.element.clientWidth >= 20 * parent.total;
		let zoomed = this.#zoomed;

		if (element?.classList.contains("caller")) zoomed = node;
		else if (!element) zoomed = showsUnderParent ? parent : node;
		move({ zoom: nodeKey(zoomed), box: nodeKey(node) });
	}

	/** @param {boolean} towardsRoot */
	#chooseVertically(towardsRoot) {
		this.#choose(towardsRoot ? this.#chosen.parent : this.#chosen.children[0]);
	}

	/** @param {number} step */
	#chooseSibling(step) {
		const siblings = this.#chosen.parent?.children ?? [];

		this.#choose(siblings[siblings.indexOf(this.#chosen) + step]);
	}
}
