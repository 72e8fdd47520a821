/* Reads jit-PID.dump, where a runtime logs each piece of code that it generates, with its time. The
 * format is in Linux's tools/perf/Documentation/jitdump-specification.txt. */
#pragma once

#include "base/interner.h"
#include "base/map.h"
#include "base/time_span.h"
#include "binary/budget.h"
#include "runtime/perf_map/growth.h"
#include "runtime/perf_map/heirs.h"
#include "runtime/perf_map/tsc.h"

#define JITDUMP_VACATED UINT32_MAX

enum {
    JITDUMP_HEADER_SIZE = 40,
};

/* Code that was put at an address, or moved to or from it. */
struct jitdump_load {
    uint64_t addr, code_index;
    struct time_span came;
    uint64_t code_offset, lines_offset; /* in the file; the second is 0 if there are no lines */
    uint32_t size, pid, tid;
    uint32_t name; /* an id in `names`, or JITDUMP_VACATED */
    bool has_time; /* else `came` is when it was written to the file */
};

/* What is needed to make sense of the writer's times. */
struct jitdump_clock {
    int64_t born_ns;   /* no record is older */
    int64_t offset_ns; /* of the writer's monotonic clock from ours */
};

struct jitdump {
    uint32_t references;
    int fd;
    char *path;
    struct jitdump_clock clock;
    struct growth growth;
    struct heirs heirs; /* kept by its holders */

    VEC(struct jitdump_load) loads; /* in the order of the file */
    struct interner names;
    const char *fault; /* why it cannot be read any further, such as "is damaged"; or NULL */
    bool is_behind;    /* the last update ran out of time */
    bool is_closed;    /* its last record says that no more will come */
    bool is_replaced;  /* the file holds another dump now */

    uint8_t header[JITDUMP_HEADER_SIZE];
    uint64_t read_offset; /* of the next record; 0 until the header is read */
    bool counts_cycles;
    struct tsc_reading first_reading, last_reading;
    struct map waiting_lines;  /* offsets of debug records, by the address of a load to come */
    struct map loads_by_index; /* filled as far as a move needs it */
    size_t indexed_loads;
    uint64_t least_line_offset; /* of any line from the start of its code */
};

/* Takes over `fd`. It reads nothing yet, since the file may still be empty. */
struct jitdump *jitdump_new(int fd, const char *path, struct jitdump_clock clock);
void jitdump_unref(struct jitdump *dump);

/* Reads the whole records that have come since the last time, as far as the budget allows. */
void jitdump_update(struct jitdump *dump, struct budget *budget);

/* The source of the instruction at that offset into the code. `path` is from malloc. */
bool jitdump_find_line(const struct jitdump *dump, const struct jitdump_load *load, uint64_t offset,
                       struct budget *budget, char **path, uint32_t *line);
/* The code as it was logged. */
bool jitdump_read_code(const struct jitdump *dump, const struct jitdump_load *load, uint64_t offset,
                       void *bytes, size_t size);
