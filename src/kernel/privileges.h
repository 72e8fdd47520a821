/* Gives up what recording no longer needs once the programs are loaded. */
#pragma once

#include <stdbool.h>

/* For this thread and those that it starts, for good. Commands come from the launcher, and are not
 * touched. */
void privileges_reduce(bool keeps_admin);
