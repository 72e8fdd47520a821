/*
 * Tells the programs that start others, such as a shell or make. Any runtime may come of them, and
 * a short script would be over before its walker was loaded.
 */
#pragma once

#include "binary/binary.h"

bool is_launcher(const struct binary *binary);

/* The program that runs the command at `path`: that file, or the one on its #! line. May be NULL.
 */
struct binary *open_program_of_command(const char *path);

/*
 * The library that `program` needs and whose name starts so, from where ld.so is likely to take it.
 * May be NULL, or another build: it is only a lead.
 */
struct binary *open_library_of_command(const struct binary *program, const char *prefix);
