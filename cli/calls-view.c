#include "cli/calls-view.h"

const GOptionEntry calls_view_options[] = { G_OPTION_ENTRY_NULL };

bool calls_view_apply(Profile *profile, TextStyle *style, GError **error)
{
	(void)profile;
	(void)style;
	(void)error;
	return true;
}
