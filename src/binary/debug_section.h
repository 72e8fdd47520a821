/* A .debug_* section, which is decompressed only as far as it is read. */
#pragma once

#include "binary/binary.h"
#include "binary/budget.h"

struct inflater;

/* A zeroed one is a section that the file does not have. */
struct debug_section {
    const uint8_t *bytes; /* never moved, so cursors hold until the section is closed */
    uint64_t size;
    uint64_t ready_size;
    /* A hint that saves memory: what lies between two reads is kept only if a third goes back. */
    bool is_read_in_order;
    bool is_damaged;
    struct budget *budget;     /* may be NULL, for the limits as they are */
    struct inflater *inflater; /* NULL for a section stored as it is */
};

/*
 * `name` is such as ".debug_info". False if it is missing, or claims to expand beyond belief.
 * The binary and the budget must outlive the section. To pass a limit of size spends the budget.
 */
bool debug_section_open(struct debug_section *section, const struct binary *binary,
                        const char *name, struct budget *budget);
void debug_section_close(struct debug_section *section);

/* A failed cursor unless all of these bytes are there. */
struct cursor debug_section_range(struct debug_section *section, uint64_t offset, uint64_t size);
/* From `offset` to the end. */
struct cursor debug_section_from(struct debug_section *section, uint64_t offset);
/* NULL unless a whole string lies there. */
const char *debug_section_string(struct debug_section *section, uint64_t offset);

/* Whether the file has the section, under either of its names. */
bool debug_section_exists(const struct binary *binary, const char *name);
