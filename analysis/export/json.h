/* The part of the JSON report that the HTML page shares. export.h declares the whole report. */
#pragma once

#include "analysis/writer/json-writer.h"

/* Adds the keys that describe the trace as a whole, from "command" to "notes". */
void export_json_summary(JsonWriter *out, json_object *root);
