/* Checks that a Go program keeps its threads' state where BPF reads it. */
#pragma once

#include "binary/binary.h"

/* True also for a file without Go's runtime. */
bool go_threads_are_readable(struct binary *binary);
