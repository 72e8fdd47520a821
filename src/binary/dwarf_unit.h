/* Reads DWARF 2 to 5: units, their entries, and the attributes that describe code. */
#pragma once

#include <dwarf.h>

#include "base/map.h"
#include "base/vec.h"
#include "binary/budget.h"
#include "binary/debug_section.h"

enum {
    DWARF_MAX_UNITS = 1 << 20,
    DWARF_MAX_DEPTH = 1024, /* of entries within entries */
};

enum dwarf_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_ARANGES,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_SECTION_COUNT,
};

struct dwarf_file {
    struct debug_section sections[DEBUG_SECTION_COUNT];
    struct dwarf_file *supplement; /* may be NULL */
    struct budget *budget;
    vec_u64 unit_offsets; /* of those found so far, and then of the end of the last */
    struct map units;     /* those that are open, by offset */
    size_t unit_bytes;    /* the memory that they hold */
    bool has_broken_unit;
};

/* What the size of a value depends on. */
struct dwarf_format {
    uint16_t version;
    uint8_t offset_size, address_size;
};

/* A form of 0 stands for an attribute that is absent. */
struct dwarf_value {
    uint32_t form;
    uint64_t number;
    const char *text; /* for DW_FORM_string */
};

enum dwarf_field {
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_ORIGIN, /* the entry that this one completes, or is an instance of */
    FIELD_EXTERNAL,
    FIELD_DECL_LINE,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_LANGUAGE,
    FIELD_STMT_LIST,
    FIELD_COMP_DIR,
    FIELD_STR_OFFSETS_BASE,
    FIELD_ADDR_BASE,
    FIELD_RNGLISTS_BASE,
    FIELD_GNU_RANGES_BASE,
    FIELD_DWO_NAME,
    FIELD_DWO_ID,
    FIELD_OTHER,
};

struct dwarf_fields {
    struct dwarf_value of[FIELD_OTHER + 1];
};

struct dwarf_attribute {
    uint16_t field, form;
    int64_t implicit_value;
};

/* The shape that many entries share. */
struct dwarf_abbrev {
    uint64_t code;
    uint32_t tag;
    uint32_t first_attribute, attribute_count;
    int32_t fixed_size; /* of all its values together, or -1 */
    bool has_children, has_code;
};

/* A namespace, type or function that has children. */
struct dwarf_scope {
    uint64_t offset, end_offset;
    uint32_t parent; /* its index + 1, or 0 */
};

struct dwarf_unit {
    struct dwarf_file *file;
    uint64_t offset;
    struct cursor bytes;   /* with the header */
    struct cursor entries; /* from the root */
    struct dwarf_format format;
    struct dwarf_fields root;
    bool holds_only_types;

    struct cursor unread_abbrevs;
    VEC(struct dwarf_abbrev) abbrevs;
    struct map sparse_codes; /* the index of each abbreviation whose code is not its index + 1 */
    VEC(struct dwarf_attribute) attributes;

    bool has_scopes;
    VEC(struct dwarf_scope) scopes;
};

/* An entry. The unit is NULL for none. */
struct dwarf_ref {
    struct dwarf_unit *unit;
    uint64_t offset; /* within .debug_info */
};

/* `suffix` follows the name of each section: "" or ".dwo". */
void dwarf_file_open(struct dwarf_file *file, const struct binary *binary, const char *suffix,
                     struct budget *budget);
void dwarf_file_close(struct dwarf_file *file);
/* Whether a section lies outside the file, or could not be decompressed. */
bool dwarf_file_has_damaged_section(const struct dwarf_file *file);
/* Closes every unit if they hold much memory. No pointer to a unit may be in use. */
void dwarf_file_trim(struct dwarf_file *file);

/* Splits off a length and what it covers, and notes whether offsets have 4 bytes or 8. */
struct cursor dwarf_take_contribution(struct debug_section *section, uint64_t *offset,
                                      uint8_t *offset_size);
uint64_t dwarf_read_number(struct cursor *in, unsigned size);
struct dwarf_value dwarf_read_value(struct cursor *in, struct dwarf_format format, uint32_t form);

/* The offset of the unit with that index. False past the last. */
bool dwarf_unit_offset(struct dwarf_file *file, size_t index, uint64_t *offset);
/* The file keeps the unit. NULL if it is broken. */
struct dwarf_unit *dwarf_unit_open(struct dwarf_file *file, uint64_t offset);
/* Counts memory against the file's limit. False if that is passed. */
bool dwarf_unit_charge(struct dwarf_unit *unit, size_t bytes);

static inline uint64_t dwarf_offset_of(const struct dwarf_unit *unit, const struct cursor *in)
{
    return unit->offset + (unit->bytes.left - in->left);
}

/*
 * Reads the code that opens an entry. False at the end of a list of children, and on failure.
 * One of the two functions after it must follow.
 */
bool dwarf_read_abbrev(struct dwarf_unit *unit, struct cursor *in, struct dwarf_abbrev *abbrev);
void dwarf_skip_fields(const struct dwarf_unit *unit, const struct dwarf_abbrev *abbrev,
                       struct cursor *in);
void dwarf_read_fields(const struct dwarf_unit *unit, const struct dwarf_abbrev *abbrev,
                       struct cursor *in, struct dwarf_fields *fields);
/* Gives the entry's tag, or 0. */
uint32_t dwarf_read_entry(struct dwarf_ref entry, struct dwarf_fields *fields);

/* NULL for a value that is absent or leads nowhere. */
const char *dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value);
struct dwarf_ref dwarf_follow(struct dwarf_unit *unit, struct dwarf_value value);
