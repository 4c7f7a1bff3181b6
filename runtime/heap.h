#pragma once

static inline void heap_begin_image(void)
{
}
