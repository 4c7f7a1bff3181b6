"use strict";

const js = require("@eslint/js");

const NODE_GLOBALS = "Buffer TextDecoder console performance process setImmediate setTimeout".split(
	" ",
);

module.exports = [
	js.configs.recommended,
	{
		rules: {
			eqeqeq: "error",
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-new-func": "error",
			"no-var": "error",
			"prefer-const": "error",
		},
	},
	{
		files: ["analysis/html/web/*.js"],
		rules: {
			// tsc knows the browser's globals.
			"no-undef": "off",
			"no-shadow": "error",
			// A name from the traced program must have no way to become markup.
			"no-restricted-properties": [
				"error",
				...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({
					property,
				})),
			],
		},
	},
	{
		ignores: ["analysis/html/web/*.js"],
		languageOptions: {
			sourceType: "commonjs",
			globals: Object.fromEntries(NODE_GLOBALS.map((name) => [name, "readonly"])),
		},
	},
];
