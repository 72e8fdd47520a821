/* Reads perf.data by running the installed perf, which knows the file's version and its symbols. */
#pragma once

#include "base/cursor.h"
#include "formats/builder.h"

#define PERF_DATA_MAGIC "PERFILE2"

/* For a regular file. Its position stays as it is. */
bool perf_data_recognise(int fd);
int perf_data_read(struct profile_builder *builder, int fd);
/* For what came through a pipe, or was compressed. */
int perf_data_read_bytes(struct profile_builder *builder, struct cursor bytes);
