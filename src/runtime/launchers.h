/*
 * Tells the programs that start others, such as a shell or make. Any runtime may come of them, and
 * a short script would be over before its walker was loaded.
 */
#pragma once

#include "binary/binary.h"

bool is_launcher(const struct binary *binary);
