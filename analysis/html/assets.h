/* The files of web/, as the script "embed" compiles them in. */
#pragma once

extern const unsigned char asset_html[], asset_css[], asset_js[];
