/* What the writer and the reader of a summary's file agree on. */
#pragma once

#define FORMAT "weft-summary"

/* A summary of one run that has its stacks is still written so that the first release reads it. */
#define VERSION_ONE_RUN 1
#define SUMMARY_VERSION 2
