/* Reads the text of `perf script`, whole or a line at a time. */
#pragma once

#include "base/cursor.h"
#include "formats/builder.h"

bool perf_script_recognise(struct cursor text);
int perf_script_read(struct profile_builder *builder, struct cursor text);

struct perf_script;

struct perf_script *perf_script_new(struct profile_builder *builder);
void perf_script_free(struct perf_script *script);
DEFINE_FREEP(perf_script)

/* Lines of `perf buildid-list`, which come before those of the script. */
void perf_script_add_build_ids(struct perf_script *script, struct cursor lines);
/* Whole lines only. */
int perf_script_add(struct perf_script *script, struct cursor lines);
int perf_script_finish(struct perf_script *script);
