/* The files of web/, joined by type into C strings. The script "embed" generates them. */
#pragma once

extern const unsigned char asset_html[], asset_css[], asset_js[];
