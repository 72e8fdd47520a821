/* The reader of each format. read.c chooses among them. */
#pragma once

#include <jansson.h>

#include "base/cursor.h"
#include "formats/builder.h"

/* Errors give the place within the input, and leave its name to the caller. */
int folded_read(struct profile_builder *builder, const char *text, size_t size);
int pprof_read(struct profile_builder *builder, struct cursor in);
int cpuprofile_read(struct profile_builder *builder, const json_t *root);
int speedscope_read(struct profile_builder *builder, const json_t *root);

enum pprof_likeness {
    PPROF_UNLIKE,
    PPROF_BEGINS_ALIKE, /* a broken profile, or text that happens to start like one */
    PPROF_WELL_FORMED,
};

enum pprof_likeness pprof_recognise(struct cursor in);
