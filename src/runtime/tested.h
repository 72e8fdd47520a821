/* Keeps a runtime's frames to the versions that were tested on this architecture. */
#pragma once

#include <stdbool.h>

#include "arch_abi.h"

#define UNTESTED_OBJECTION \
    "this version has not been tested on " ARCH_NAME "; see docs/" ARCH_NAME ".md"

/* `name` is such as "Perl 5.36.0". */
bool runtime_is_tested(const char *name);
