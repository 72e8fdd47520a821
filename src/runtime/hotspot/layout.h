/* Where a JVM keeps what hotwalk reads. It says so itself, in the tables that it has for debuggers.
 */
#pragma once

#include "process/target_reader.h"

/* Reads all the bytes, or gives zeros. */
struct jvm_memory {
    enum read_failure (*read)(void *source, uint64_t addr, void *bytes, size_t size);
    void *source;
    enum read_failure failure; /* the first since it was cleared */
};

bool jvm_read(struct jvm_memory *memory, uint64_t addr, void *bytes, size_t size);
uint64_t jvm_read_word(struct jvm_memory *memory, uint64_t addr);
/* A C string, which is cut to fit. */
void jvm_read_text(struct jvm_memory *memory, uint64_t addr, char *text, size_t capacity);

enum jvm_field {
#define FIELD(id, ...) JVM_##id,
#include "runtime/hotspot/fields.def"
#undef FIELD
    JVM_FIELD_COUNT,
};

enum jvm_size {
    SIZEOF_HEAP_BLOCK,
    SIZEOF_PC_DESC,
    SIZEOF_CONST_METHOD,
    SIZEOF_CONSTANT_POOL,
    JVM_SIZE_COUNT,
};

struct jvm_layout {
    struct {
        uint64_t offset; /* the address, for a static field */
        uint8_t width;   /* 0 if this JVM has no such field */
    } fields[JVM_FIELD_COUNT];
    uint64_t sizes[JVM_SIZE_COUNT];
    uint32_t version; /* such as 21 */
    char release[40]; /* such as "21.0.2+13" */
};

/* The exports that describe the tables. The first tells HotSpot from any other file. */
enum jvm_export {
    EXPORT_FIELDS,
    EXPORT_FIELD_STRIDE,
    EXPORT_FIELD_OWNER,
    EXPORT_FIELD_NAME,
    EXPORT_FIELD_TYPE,
    EXPORT_FIELD_IS_STATIC,
    EXPORT_FIELD_OFFSET,
    EXPORT_FIELD_ADDRESS,
    EXPORT_TYPES,
    EXPORT_TYPE_STRIDE,
    EXPORT_TYPE_NAME,
    EXPORT_TYPE_SIZE,
    JVM_EXPORT_COUNT,
};

extern const char *const jvm_export_names[JVM_EXPORT_COUNT];

enum layout_result {
    LAYOUT_NOT_YET, /* the JVM is still starting, or a read has failed */
    LAYOUT_FOUND,
    LAYOUT_OTHER_VERSION,
    LAYOUT_UNTESTED_VERSION, /* on this architecture */
    LAYOUT_OTHER_STRUCTURES,
};

#define JVM_KNOWN_VERSIONS "11, 17, 21 or 25"

/* Constructors fill the tables in, so they can be read only from a process that has run those. */
enum layout_result jvm_layout_read(struct jvm_layout *layout, struct jvm_memory *memory,
                                   const uint64_t export_addrs[JVM_EXPORT_COUNT]);

static inline bool jvm_layout_has(const struct jvm_layout *layout, enum jvm_field field)
{
    return layout->fields[field].width;
}

/* `object_addr` is 0 for a static field. Gives 0 for a field that this JVM lacks. */
uint64_t jvm_layout_get(const struct jvm_layout *layout, struct jvm_memory *memory,
                        uint64_t object_addr, enum jvm_field field);
