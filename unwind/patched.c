#include "unwind/patched.h"

struct patched_code patched_code;
