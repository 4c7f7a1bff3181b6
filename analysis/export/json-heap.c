#include "analysis/export/json-put.h"

json_object *convert_heap(const Profile *profile, unsigned top)
{
	(void)profile;
	(void)top;
	return NULL;
}
