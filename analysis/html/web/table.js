// A table that sorts by any column. The address keeps the order.

import { button, clamp, el, setChildren } from "./dom.js";
import { count } from "./format.js";
import { adjust, choice } from "./state.js";

/** @import { Child } from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value Returns what the column sorts by.
 * @property {(row: Row) => Child | Child[]} cell
 * @property {string} [classes] A "text" column is aligned left, and sorts upwards at first. An
 *   "optional" one is left out on a phone.
 */

/** A browser is slow to lay out a thousand rows, so the rest are shown only on request. */
const ROWS_AT_ONCE = 100;

const byText = new Intl.Collator("en", { numeric: true }).compare;

/** @template Row */
export class Table {
	/** @type {Row[]} */
	#rows = [];
	/** @type {Column<Row>[]} */
	#columns = [];
	/** @type {Row | undefined} */
	#chosen;
	#limit = ROWS_AT_ONCE;
	#head = el("tr");
	#body = el("tbody");
	#foot = el("tfoot");
	#options;

	/**
	 * @param {string} label
	 * @param {object} options
	 * @param {string} options.key The choice that has the title to sort by, after "-" for
	 *   downwards.
	 * @param {string} options.order The order if that choice was not made, or "" for the given one.
	 * @param {(row: Row) => void} [options.onChoose] With it, a row can be chosen.
	 */
	constructor(label, options) {
		this.#options = options;
		this.element = el(
			"table",
			{ "aria-label": label, role: options.onChoose && "grid" },
			el("thead", "", this.#head),
			this.#body,
			this.#foot,
		);
		this.#body.addEventListener("click", ({ target }) => {
			const line = target instanceof Element && target.closest("tr");

			if (line) options.onChoose?.(this.#rows[line.sectionRowIndex]);
		});
	}

	/** @param {Row[]} rows @param {Column<Row>[]} columns @param {Row} [chosen] */
	show(rows, columns, chosen) {
		const { key, order: usual } = this.#options;
		const columnOf = (/** @type {string} */ text) =>
			columns.find(({ title }) => title === text.replace(/^-/, ""));
		const order = columnOf(choice(key)) ? choice(key) : usual;
		const value = columnOf(order)?.value ?? (() => 0);
		const sign = order.startsWith("-") ? -1 : 1;
		const reveals = chosen !== this.#chosen || !choice("scroll");

		this.#rows = [...rows].sort((first, second) => {
			const [a, b] = [value(first), value(second)];

			return sign * (typeof a === "string" ? byText(a, String(b)) : a - Number(b));
		});
		this.#columns = columns;
		this.#chosen = chosen;
		this.#limit = Math.max(this.#limit, this.#position() + 1);
		setChildren(
			this.#head,
			columns.map((column) => this.#heading(column, order)),
		);
		this.#showRows();
		if (reveals) this.#body.rows[this.#position()]?.scrollIntoView({ block: "nearest" });
	}

	/** Returns the keys that move the choice. */
	get keys() {
		const choose = (/** @type {number} */ position) => {
			const row = this.#rows[clamp(position, 0, this.#rows.length - 1)];

			if (row) this.#options.onChoose?.(row);
		};

		return {
			ArrowDown: () => choose(this.#position() + 1),
			ArrowUp: () => choose(this.#position() - 1),
			Home: () => choose(0),
			End: () => choose(Infinity),
		};
	}

	#position() {
		return this.#rows.findIndex((row) => row === this.#chosen);
	}

	/** @param {Column<Row>} column @param {string} order */
	#heading({ title, classes }, order) {
		const { key } = this.#options;
		const orders = classes?.includes("text") ? [title, `-${title}`] : [`-${title}`, title];
		const sort = button(title, () => adjust({ [key]: orders[Number(order === orders[0])] }));
		const direction = order === title ? "ascending" : "descending";

		sort.id = `${key}-${title.replaceAll(" ", "-")}`;
		return el(
			"th",
			{ scope: "col", class: classes, "aria-sort": orders.includes(order) && direction },
			sort,
		);
	}

	#showRows() {
		const more = this.#rows.length - this.#limit;
		const showMore = () => {
			this.#limit += 10 * ROWS_AT_ONCE;
			this.#showRows();
		};
		const lines = this.#rows.slice(0, this.#limit).map((row) =>
			el(
				"tr",
				{ "aria-selected": this.#options.onChoose && String(row === this.#chosen) },
				this.#columns.map(({ cell, classes }) => el("td", classes, cell(row))),
			),
		);
		const remark = this.#rows.length
			? more > 0 && button(`${count(more)} more`, showMore, "plain")
			: el("span", "quiet", "no match");

		setChildren(this.#body, lines);
		setChildren(this.#foot, remark && el("tr", "", el("td", "text", remark)));
	}
}
