/* Takes apart single lines of `perf script`. The results point into the line. */
#pragma once

#include "base/cursor.h"

/* "COMMAND [PID/]TID [[CPU]] TIME: [PERIOD] [EVENT:] REST" */
struct perf_header {
    struct cursor command, event, rest;
    int64_t pid, tid, time_ns, period; /* -1 where there is none */
};

bool perf_parse_header(struct cursor line, struct perf_header *header);

/* "ADDRESS [SYMBOL[+0xOFFSET]] [(FILE)]" */
struct perf_place {
    uint64_t address;
    struct cursor symbol, file;
};

bool perf_parse_place(struct cursor line, struct perf_place *place);
/* The place that ends the header of a sample without a call chain. */
bool perf_parse_last_place(struct cursor rest, struct perf_place *place);

/* "FILE:LINE", "FILE[ADDRESS]" or "??:0", which `-F +srcline` puts below a place. */
struct perf_source {
    struct cursor file;
    uint32_t line; /* 0 if unknown */
    bool is_inlined;
};

bool perf_parse_source(struct cursor line, struct perf_source *source);

/* "PERF_RECORD_MMAP2 PID/TID: [START(SIZE) @ OFFSET ...]: r-xp FILE" */
struct perf_mapping {
    uint64_t start, size, file_offset;
    struct cursor file;
};

bool perf_parse_mapping(struct cursor rest, struct perf_mapping *mapping);

/* The first two take from the front. All give their part without the blanks around it. */
struct cursor perf_take_line(struct cursor *text);
struct cursor perf_take_word(struct cursor *line);
struct cursor perf_trim(struct cursor text);
bool perf_parse_whole(struct cursor word, int64_t *value);

static inline bool perf_text_is(struct cursor text, const char *wanted)
{
    return text.left == strlen(wanted) && cursor_starts_with(text, wanted);
}
