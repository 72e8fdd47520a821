/* Takes one command's run out of a recording, without the shell that hotwalk started it with. */
#pragma once

#include "profile/profile.h"

/* The same without the shell. */
struct profile *command_run_alone(const struct profile *recording);

/*
 * The CPU profiles of two commands that were recorded at once, with the run labels 1 and 2. With
 * `trusts_usage`, each one's `cpu` is scaled to sum to the kernel's figure, which is exact where
 * samples are not.
 */
void command_run_split(const struct profile *recording, const struct run usage[2],
                       bool trusts_usage, struct profile *parts[2]);
