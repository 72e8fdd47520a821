/* The reader of each format. read.c chooses among them. */
#pragma once

#include "base/cursor.h"
#include "formats/builder.h"
#include "formats/json_document.h"

/* Errors give the place within the input, and leave its name to the caller. */
int folded_read(struct profile_builder *builder, const char *text, size_t size);
int pprof_read(struct profile_builder *builder, struct cursor in);
int cpuprofile_read(struct profile_builder *builder, struct json_document *document);
int speedscope_read(struct profile_builder *builder, struct json_document *document);
int trace_read(struct profile_builder *builder, struct json_document *document);
/* Sets `has_bare_addresses`, as struct read_context explains it. */
int firefox_read(struct profile_builder *builder, struct json_document *document,
                 bool *has_bare_addresses);

/*
 * Adds one .cpuprofile of several to a timeline with the metrics `samples` and `cpu`. `first` has
 * the labels of its samples, and the time at which it starts.
 */
int cpuprofile_add_thread(struct profile_builder *builder, struct json_document *document,
                          const json_t *root, struct sample first);

enum pprof_likeness {
    PPROF_UNLIKE,
    PPROF_BEGINS_ALIKE, /* a broken profile, or text that happens to start like one */
    PPROF_WELL_FORMED,
};

enum pprof_likeness pprof_recognise(struct cursor in);
