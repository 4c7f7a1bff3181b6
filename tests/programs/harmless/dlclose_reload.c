// Two threads load, use and unload two plugins, which take each other's addresses and wait for
// locks in their constructors and destructors. Each must really be gone in the end.
// library: libfirst.so -DPLUGIN=100
// library: libsecond.so -DPLUGIN=5000
// build: -Wl,-rpath,$ORIGIN
// allocates: 70001 x 200
#include "harmless.h"

#include <dlfcn.h>

#ifdef PLUGIN
__attribute__((constructor, destructor)) static void come_and_go(void)
{
	wait_once();
}

int frame_size(void)
{
	volatile char frame[PLUGIN] = { 0 };

	leave_mark(70001);
	return sizeof frame + frame[0];
}
#else
static void *reload(void *unused)
{
	(void)unused;
	for (int i = 0; i < 100; i++) {
		void *plugin = dlopen(i % 2 ? "libfirst.so" : "libsecond.so", RTLD_NOW);

		CHECK(plugin);
		int (*frame_size)(void) = (int (*)(void))dlsym(plugin, "frame_size");
		CHECK(frame_size && frame_size() == (i % 2 ? 100 : 5000));
		CHECK(dlclose(plugin) == 0);
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, reload, NULL) == 0);
	reload(NULL);
	CHECK(pthread_join(thread, NULL) == 0);
	CHECK(!dlopen("libfirst.so", RTLD_NOW | RTLD_NOLOAD));
	puts("ok");
}
#endif
