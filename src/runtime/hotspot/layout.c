/* Goes once through the table of fields, and once through that of types. */
#include "runtime/hotspot/layout.h"

#include <stdio.h>
#include <sys/param.h>

#include "runtime/tested.h"

enum {
    MAX_ROWS = 4096,
    MAX_NAME_SIZE = 48,
    MAX_TYPE_SIZE = 1024,
    TEXT_STEP = 64, /* divides a page, so that no read goes beyond the one in which a text ends */
};

enum need {
    OPTIONAL,
    ALWAYS,
    TOGETHER,
    APART,
};

static const struct {
    enum need need;
    const char *names[4];
} wanted_fields[JVM_FIELD_COUNT] = {
#define FIELD(id, need, ...) { need, { __VA_ARGS__ } },
#include "runtime/hotspot/fields.def"
#undef FIELD
};

static const char *const wanted_types[JVM_SIZE_COUNT] = {
    [SIZEOF_HEAP_BLOCK] = "HeapBlock",
    [SIZEOF_PC_DESC] = "PcDesc",
    [SIZEOF_CONST_METHOD] = "ConstMethod",
    [SIZEOF_CONSTANT_POOL] = "ConstantPool",
};

const char *const jvm_export_names[JVM_EXPORT_COUNT] = {
    [EXPORT_FIELDS] = "gHotSpotVMStructs",
    [EXPORT_FIELD_STRIDE] = "gHotSpotVMStructEntryArrayStride",
    [EXPORT_FIELD_OWNER] = "gHotSpotVMStructEntryTypeNameOffset",
    [EXPORT_FIELD_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
    [EXPORT_FIELD_TYPE] = "gHotSpotVMStructEntryTypeStringOffset",
    [EXPORT_FIELD_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
    [EXPORT_FIELD_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
    [EXPORT_FIELD_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
    [EXPORT_TYPES] = "gHotSpotVMTypes",
    [EXPORT_TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
    [EXPORT_TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
    [EXPORT_TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

bool jvm_read(struct jvm_memory *memory, uint64_t addr, void *bytes, size_t size)
{
    enum read_failure failure = memory->read(memory->source, addr, bytes, size);
    memory->failure = memory->failure ?: failure;
    return !failure;
}

uint64_t jvm_read_word(struct jvm_memory *memory, uint64_t addr)
{
    uint64_t word;
    jvm_read(memory, addr, &word, sizeof(word));
    return word;
}

void jvm_read_text(struct jvm_memory *memory, uint64_t addr, char *text, size_t capacity)
{
    size_t done = 0;
    while (addr && done + 1 < capacity && !memchr(text, '\0', done)) {
        size_t size = MIN(capacity - 1 - done, TEXT_STEP - (addr + done) % TEXT_STEP);
        jvm_read(memory, addr + done, text + done, size);
        done += size;
    }
    text[done] = '\0';
}

uint64_t jvm_layout_get(const struct jvm_layout *layout, struct jvm_memory *memory,
                        uint64_t object_addr, enum jvm_field field)
{
    uint64_t value = 0;
    if (jvm_layout_has(layout, field))
        jvm_read(memory, object_addr + layout->fields[field].offset, &value,
                 layout->fields[field].width);
    return value;
}

static uint8_t width_of(const char *type)
{
    static const struct {
        const char *name;
        uint8_t width;
    } narrow[] = { { "bool", 1 }, { "u2", 2 }, { "unsigned short", 2 }, { "uint16_t", 2 },
                   { "int", 4 },  { "u4", 4 }, { "unsigned int", 4 },   { "uint32_t", 4 } };
    for (size_t i = 0; i < ARRAY_LEN(narrow); i++)
        if (strcmp(type, narrow[i].name) == 0)
            return narrow[i].width;
    return sizeof(uint64_t);
}

/* JVM_FIELD_COUNT if it is not wanted. */
static enum jvm_field field_named(const char *owner, const char *name)
{
    for (enum jvm_field field = 0; field < JVM_FIELD_COUNT; field++) {
        const char *const *names = wanted_fields[field].names;
        for (size_t i = 0; i < ARRAY_LEN(wanted_fields->names) && names[i]; i += 2)
            if (*owner == *names[i] && strcmp(owner, names[i]) == 0 &&
                strcmp(name, names[i + 1]) == 0)
                return field;
    }
    return JVM_FIELD_COUNT;
}

static void read_fields(struct jvm_layout *layout, struct jvm_memory *memory, const uint64_t *table)
{
    uint64_t row = table[EXPORT_FIELDS];
    for (int i = 0; i < MAX_ROWS && !memory->failure; i++, row += table[EXPORT_FIELD_STRIDE]) {
        char owner[MAX_NAME_SIZE], name[MAX_NAME_SIZE], type[MAX_NAME_SIZE];
        jvm_read_text(memory, jvm_read_word(memory, row + table[EXPORT_FIELD_OWNER]), owner,
                      sizeof(owner));
        if (!*owner)
            return;
        jvm_read_text(memory, jvm_read_word(memory, row + table[EXPORT_FIELD_NAME]), name,
                      sizeof(name));
        enum jvm_field field = field_named(owner, name);
        if (field == JVM_FIELD_COUNT)
            continue;
        jvm_read_text(memory, jvm_read_word(memory, row + table[EXPORT_FIELD_TYPE]), type,
                      sizeof(type));
        bool is_static = (uint32_t)jvm_read_word(memory, row + table[EXPORT_FIELD_IS_STATIC]);
        layout->fields[field].offset = jvm_read_word(
            memory, row + table[is_static ? EXPORT_FIELD_ADDRESS : EXPORT_FIELD_OFFSET]);
        layout->fields[field].width = width_of(type);
    }
}

static void read_sizes(struct jvm_layout *layout, struct jvm_memory *memory, const uint64_t *table)
{
    uint64_t row = table[EXPORT_TYPES];
    for (int i = 0; i < MAX_ROWS && !memory->failure; i++, row += table[EXPORT_TYPE_STRIDE]) {
        char name[MAX_NAME_SIZE];
        jvm_read_text(memory, jvm_read_word(memory, row + table[EXPORT_TYPE_NAME]), name,
                      sizeof(name));
        if (!*name)
            return;
        for (size_t type = 0; type < JVM_SIZE_COUNT; type++)
            if (strcmp(name, wanted_types[type]) == 0)
                layout->sizes[type] = jvm_read_word(memory, row + table[EXPORT_TYPE_SIZE]);
    }
}

static bool is_complete(const struct jvm_layout *layout)
{
    enum need form = jvm_layout_has(layout, JVM_COMPILED_DATA) ? APART : TOGETHER;
    for (enum jvm_field field = 0; field < JVM_FIELD_COUNT; field++)
        if (!jvm_layout_has(layout, field) &&
            (wanted_fields[field].need == ALWAYS || wanted_fields[field].need == form))
            return false;
    for (size_t type = 0; type < JVM_SIZE_COUNT; type++)
        if (layout->sizes[type] < sizeof(uint64_t) || layout->sizes[type] > MAX_TYPE_SIZE)
            return false;
    return true;
}

/* The tables do not describe frames, nor how numbers are packed, so only tested versions pass. */
static bool is_known(const struct jvm_layout *layout)
{
    /* Java 8 calls its HotSpot 25, and has one code heap. */
    return jvm_layout_has(layout, JVM_CODE_HEAPS) &&
           (layout->version == 11 || layout->version == 17 || layout->version == 21 ||
            layout->version == 25);
}

enum layout_result jvm_layout_read(struct jvm_layout *layout, struct jvm_memory *memory,
                                   const uint64_t export_addrs[JVM_EXPORT_COUNT])
{
    *layout = (struct jvm_layout){ 0 };
    memory->failure = READ_NO_FAILURE;
    uint64_t table[JVM_EXPORT_COUNT];
    for (size_t i = 0; i < JVM_EXPORT_COUNT; i++)
        table[i] = jvm_read_word(memory, export_addrs[i]);
    read_fields(layout, memory, table);
    read_sizes(layout, memory, table);
    layout->version = (uint32_t)jvm_layout_get(layout, memory, 0, JVM_VERSION);
    jvm_read_text(memory, jvm_layout_get(layout, memory, 0, JVM_RELEASE), layout->release,
                  sizeof(layout->release));
    if (memory->failure)
        return memory->failure == READ_UNMAPPED ? LAYOUT_OTHER_STRUCTURES : LAYOUT_NOT_YET;
    if (!table[EXPORT_FIELD_STRIDE] || (jvm_layout_has(layout, JVM_VERSION) && !layout->version))
        return LAYOUT_NOT_YET;
    if (layout->version && !is_known(layout))
        return LAYOUT_OTHER_VERSION;
    char name[24];
    snprintf(name, sizeof(name), "Java %u.", layout->version);
    if (layout->version && !runtime_is_tested(name))
        return LAYOUT_UNTESTED_VERSION;
    return is_complete(layout) ? LAYOUT_FOUND : LAYOUT_OTHER_STRUCTURES;
}
