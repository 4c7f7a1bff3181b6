/* The constant that weft's hash tables share. */
#pragma once

/*
 * 2^64 divided by the golden ratio. A multiplication by it spreads similar keys, such as
 * neighbouring addresses, evenly over the high bits of the product.
 */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15
