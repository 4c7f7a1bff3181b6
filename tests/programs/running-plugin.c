/* A library for running.c. */
#include <stdlib.h>

#include "script.h"

KEEP void *plugin_allocate(size_t size)
{
	void *block = malloc(size);

	KEEP_FRAME();
	return block;
}

KEEP void plugin_free(void *block)
{
	free(block);
	KEEP_FRAME();
}
