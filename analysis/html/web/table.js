// A table that sorts by any column, and whose rows can be chosen with the mouse or the arrows.

import { button, clamp, el, onKeys, setChildren } from "./dom.js";
import { count } from "./format.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value Returns what the column sorts by.
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [classes] A "text" column is aligned left, and sorts upwards at first.
 */

/** A browser is slow to lay out a thousand rows, so the rest are shown only on request. */
const ROWS_AT_FIRST = 100;

/** @template Row */
export class Table {
	/** @type {Row | undefined} */
	chosen;
	/** @type {Row[]} */
	#shown = [];
	/** @type {(row: Row) => boolean} */
	#filter = () => true;
	#descending = true;
	#limit = ROWS_AT_FIRST;
	#body = el("tbody");
	#foot = el("tfoot");
	#rows;
	#columns;
	#sortedBy;
	#headings;
	#onChoose;

	/**
	 * @param {string} label
	 * @param {Row[]} rows
	 * @param {Column<Row>[]} columns
	 * @param {{ sortedBy: string, onChoose?: (row: Row) => void }} options
	 */
	constructor(label, rows, columns, { sortedBy, onChoose }) {
		this.#rows = rows;
		this.#columns = columns;
		this.#sortedBy = columns.find((column) => column.title === sortedBy) ?? columns[0];
		this.#onChoose = onChoose;
		this.#headings = columns.map((column) =>
			el(
				"th",
				{ scope: "col", class: column.classes },
				button(column.title, () => this.#sort(column)),
			),
		);
		this.element = el(
			"table",
			{ "aria-label": label, role: onChoose && "grid" },
			el("thead", "", el("tr", "", this.#headings)),
			this.#body,
			this.#foot,
		);
		if (onChoose) this.#listen();
		this.#render();
	}

	/** @param {(row: Row) => boolean} wanted */
	filter(wanted) {
		this.#filter = wanted;
		this.#render();
	}

	/** Marks a row as the chosen one, or clears the mark. @param {Row | undefined} row */
	mark(row) {
		this.chosen = row;

		const position = this.#position();

		if (position >= this.#limit) this.#showAll();
		[...this.#body.rows].forEach((line, i) => {
			line.ariaSelected = String(i === position);
			line.tabIndex = i === Math.max(position, 0) ? 0 : -1;
		});
	}

	focus() {
		this.#body.rows[this.#position()]?.focus();
	}

	#position() {
		return this.#shown.findIndex((row) => row === this.chosen);
	}

	/** @param {number} wanted */
	#choose(wanted) {
		const position = clamp(wanted, 0, this.#shown.length - 1);

		this.mark(this.#shown[position]);
		this.focus();
		this.#onChoose?.(this.#shown[position]);
	}

	#listen() {
		this.#body.addEventListener("click", ({ target }) => {
			const line = target instanceof Element && target.closest("tr");

			if (line) this.#choose(line.sectionRowIndex);
		});
		onKeys(this.#body, {
			ArrowDown: () => this.#choose(this.#position() + 1),
			ArrowUp: () => this.#choose(this.#position() - 1),
			Home: () => this.#choose(0),
			End: () => this.#choose(Infinity),
			Enter: () => this.#choose(this.#position()),
		});
	}

	/** @param {Column<Row>} column */
	#sort(column) {
		const again = column === this.#sortedBy;

		this.#descending = again ? !this.#descending : !column.classes?.includes("text");
		this.#sortedBy = column;
		this.#render();
	}

	#showAll() {
		this.#limit = Infinity;
		this.#render();
	}

	#render() {
		const { value } = this.#sortedBy;
		const order = this.#descending ? "descending" : "ascending";

		this.#shown = this.#rows.filter(this.#filter).sort((first, second) => {
			const [a, b] = [value(first), value(second)];
			const rising = typeof a === "string" ? a.localeCompare(String(b)) : a - Number(b);

			return this.#descending ? -rising : rising;
		});
		this.#columns.forEach((column, i) => {
			this.#headings[i].ariaSort = column === this.#sortedBy ? order : null;
		});
		setChildren(
			this.#body,
			this.#shown.slice(0, this.#limit).map((row) =>
				el(
					"tr",
					"",
					this.#columns.map(({ cell, classes }) => el("td", classes, cell(row))),
				),
			),
		);

		const more = button(
			`all ${count(this.#shown.length)} rows`,
			() => {
				this.#showAll();
				this.#body.rows[ROWS_AT_FIRST].focus();
			},
			"plain",
		);

		setChildren(
			this.#foot,
			this.#shown.length > this.#limit && el("tr", "", el("td", "text", more)),
		);
		if (this.#onChoose) this.mark(this.chosen);
	}
}
