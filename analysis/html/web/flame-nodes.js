// Builds the trees that flame graphs draw: whole or narrowed, from the callers or from the callees.

import { frameAt, rowsOf } from "./data.js";
import { sumOf } from "./dom.js";

/** @import { Frame, Metric } from "./data.js" */
/** @import { Change } from "./changes.js" */
/** @import { FunctionRow } from "./functions.js" */

/**
 * A tree is a list of these, with the root first and each parent before its children.
 * @typedef {object} FlameNode
 * @property {number} id It is a hash of the node's path, by which the address names it.
 * @property {string} name
 * @property {Frame} [frame] The root and the "[merged]" nodes have none.
 * @property {FlameNode} [parent]
 * @property {FlameNode} [owner] The caller whose own cost this is, if it is not this node.
 * @property {FlameNode[]} children The largest comes first.
 * @property {number} total
 * @property {number} self
 * @property {Change} [change] Only a comparison has it.
 */

const INVERTED_NODES_MAX = 50000;

/**
 * Appends a node to a tree. The first is its root.
 * @param {FlameNode[]} nodes @param {FlameNode} [parent] @param {Frame} [frame]
 */
export function addNode(nodes, parent, frame, total = 0, self = 0) {
	const mixed = Math.imul((parent?.id ?? 0) + (frame?.nameId ?? -1) + 2, 0x9e3779b1);
	/** @type {FlameNode} */
	const node = {
		id: (mixed ^ (mixed >>> 15)) >>> 0,
		name: frame?.name ?? (parent ? "[merged]" : "all"),
		frame,
		parent,
		children: [],
		total,
		self,
	};

	nodes.push(node);
	parent?.children.push(node);
	return node;
}

/**
 * Adds a "[merged]" node wherever cost is left over, and drops the empty ones.
 * @param {FlameNode[]} nodes
 */
export function finishTree(nodes) {
	for (const node of [...nodes]) {
		const rest = node.total - node.self - sumOf(node.children.map(({ total }) => total));

		if (rest > 0) addNode(nodes, node, undefined, rest, rest);
		node.children = node.children
			.filter(({ total }) => total)
			.sort((a, b) => b.total - a.total);
	}
	return nodes.filter(({ total, parent }) => total || !parent);
}

/**
 * @param {Metric} metric
 * @param {Map<number, number>} [sums] The narrowed costs, by the keys of page-narrowing.c.
 */
export function readNodes(metric, sums) {
	/** @type {FlameNode[]} */
	const nodes = [];

	addNode(nodes, undefined, undefined, metric.total);
	for (const [parent, frame, total, self, distance] of rowsOf(metric.nodes, 5)) {
		const node = addNode(nodes, nodes[parent], frameAt(frame), total, self);

		for (let i = 0; i < distance; i++) node.owner = (node.owner ?? node).parent;
	}
	if (sums) {
		nodes.forEach((node, i) => {
			node.self = sums.get(2 * i) ?? 0;
			node.total = node.self + (sums.get(2 * i + 1) ?? 0);
		});
		for (const { parent, total } of [...nodes].reverse()) if (parent) parent.total += total;
	}
	return finishTree(nodes);
}

/** Adds up a tree by function. Recursion counts once. @param {FlameNode[]} nodes */
export function functionsIn(nodes) {
	/** @type {Map<string, FunctionRow & { depth: number }>} */
	const rows = new Map();

	/**
	 * This is a stack, on which a row stands for leaving a node.
	 * @type {(FlameNode | { depth: number })[]}
	 */
	const pending = [...nodes[0].children];

	for (let item; (item = pending.pop());) {
		if ("depth" in item) item.depth--;
		else if (item.frame) {
			const row = rows.get(item.name) ?? { frame: item.frame, self: 0, total: 0, depth: 0 };

			rows.set(item.name, row);
			if (row.depth++ === 0) row.total += item.total;
			(rows.get(item.owner?.name ?? "") ?? row).self += item.self;
			pending.push(row, ...item.children);
		}
	}
	return [...rows.values()];
}

/**
 * Leaves out the nodes below @least. Returns undefined if there are still too many.
 * @param {FlameNode[]} forward @param {number} least
 */
function invertAbove(forward, least) {
	/** @type {FlameNode[]} */
	const nodes = [];
	const root = addNode(nodes, undefined, undefined, forward[0].total);
	// A climber carries one node's own cost up through its callers.
	const climbers = forward
		.filter(({ self }) => self)
		.map((node) => ({ at: node.owner ?? node, cost: node.self }));
	const pending = [{ node: root, climbers }];

	for (let item; (item = pending.pop());) {
		/** @type {Map<string, typeof climbers>} */
		const groups = new Map();

		for (const climber of item.climbers) {
			if (!climber.at.parent) item.node.self += climber.cost;
			else if (!groups.get(climber.at.name)?.push(climber))
				groups.set(climber.at.name, [climber]);
		}
		for (const group of groups.values()) {
			const total = sumOf(group.map(({ cost }) => cost));
			const { frame } = group[0].at;

			// What is left out here, or was merged already, becomes a "[merged]" node.
			if (total < least || !frame) continue;
			for (const climber of group) climber.at = climber.at.parent ?? climber.at;
			pending.push({ node: addNode(nodes, item.node, frame, total), climbers: group });
		}
		if (nodes.length > INVERTED_NODES_MAX) return undefined;
	}
	return finishTree(nodes);
}

/**
 * Returns the tree that starts at the functions with a cost of their own, and leads to their
 * callers.
 * @param {FlameNode[]} forward
 */
export function invertNodes(forward) {
	for (let least = 0; ; least = 4 * least || forward[0].total / INVERTED_NODES_MAX) {
		const nodes = invertAbove(forward, least);

		if (nodes) return nodes;
	}
}

/**
 * Returns the outermost nodes that match, which together have all the cost in or beneath a match.
 * @param {FlameNode[]} nodes @param {(name: string) => boolean} matches
 */
export function outermostMatches(nodes, matches) {
	const covered = new Set();

	return nodes.filter((node) => {
		const isBeneath = covered.has(node.parent);

		if (isBeneath || (node.frame && matches(node.name))) covered.add(node);
		return !isBeneath && covered.has(node);
	});
}
