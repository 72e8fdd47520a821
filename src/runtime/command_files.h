/* Finds the files that a command will run, before it has started. */
#pragma once

#include "binary/binary.h"

/* The program that runs the command at `path`: that file, or the one on its #! line. May be NULL.
 */
struct binary *command_files_open_program(const char *path);

/*
 * The library that `program` needs and whose name starts so, from where ld.so is likely to take it.
 * May be NULL, or another build: it is only a lead.
 */
struct binary *command_files_open_library(const struct binary *program, const char *prefix);
