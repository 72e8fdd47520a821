/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the preloaded library cannot see of its process, as the argument of hotwalk_heap:blind. */
#pragma once

enum heap_blindness {
    HEAP_BLIND_TO_MALLOC = 1,  /* another allocator comes before it */
    HEAP_BLIND_TO_OBJECTS = 2, /* it has no hold on an interpreter's allocator, if there is one */
};
