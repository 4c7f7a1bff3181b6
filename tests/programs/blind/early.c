// A library whose constructor loads the plugin EARLY.
#include <dlfcn.h>

#ifndef EARLY
#define EARLY "plugin.so"
#endif

void *early_plugin;

__attribute__((constructor)) static void load(void)
{
	early_plugin = dlopen(EARLY, RTLD_NOW);
}
