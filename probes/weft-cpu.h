/* A part of weft.h, and read as often as that is. */

/* clang-format off */
/* clang-format on */
