/* The file and the message are the target's, so both go through cursors. */
#include "client/otel_formats.h"

#include "binary/exports.h"
#include "formats/protobuf.h"
#include "tally/lasting_labels.h"

#define VARIABLE_NAME "otel_thread_ctx_v1"

enum {
    MAX_KEYS = 256,
    /* Fields of ProcessContext, Resource, KeyValue, AnyValue and ArrayValue. */
    CONTEXT_RESOURCE = 1,
    CONTEXT_ATTRIBUTES = 2,
    RESOURCE_ATTRIBUTES = 1,
    PAIR_KEY = 1,
    PAIR_VALUE = 2,
    VALUE_STRING = 1,
    VALUE_ARRAY = 5,
    ARRAY_VALUES = 1,
};

static bool is_variable(const struct binary *binary, const GElf_Shdr *relocations, uint64_t index)
{
    const GElf_Shdr *table = binary_section_at(binary, relocations->sh_link);
    if (!table)
        return false;
    struct cursor symbol =
        cursor_at(binary_section_bytes(binary, table), index * sizeof(Elf64_Sym));
    struct cursor names = binary_section_bytes(binary, binary_section_at(binary, table->sh_link));
    struct cursor name = cursor_at(names, cursor_u32(&symbol));
    return strcmp(cursor_string(&name), VARIABLE_NAME) == 0;
}

static bool find_slot(const struct binary *binary, struct otel_place *place)
{
    static const char *const sections[] = { ".rela.dyn", ".rela.plt" };
    for (size_t i = 0; i < ARRAY_LEN(sections); i++) {
        const GElf_Shdr *section = binary_find_section(binary, sections[i]);
        for (struct cursor in = binary_section_bytes(binary, section); in.left;) {
            Elf64_Rela entry;
            cursor_read(&in, &entry, sizeof(entry));
            uint64_t type = ELF64_R_TYPE(entry.r_info);
            place->addr = entry.r_offset;
            place->model = type == ARCH_TLS_OFFSET_RELOCATION       ? TLS_OFFSET
                           : type == ARCH_TLS_MODULE_RELOCATION     ? TLS_MODULE
                           : type == ARCH_TLS_DESCRIPTOR_RELOCATION ? TLS_DESCRIPTOR
                                                                    : TLS_CONSTANT;
            if (place->model != TLS_CONSTANT &&
                is_variable(binary, section, ELF64_R_SYM(entry.r_info)))
                return true;
        }
    }
    return false;
}

bool otel_find_place(const struct binary *binary, struct otel_place *place)
{
    const GElf_Phdr *block = binary_find_segment(binary, PT_TLS);
    struct binary_symbol symbol;
    if (!block || !binary_find_export(binary, VARIABLE_NAME, &symbol))
        return false;
    place->is_musl =
        binary_needs_library(binary, "libc.") && !binary_needs_library(binary, "libc.so.6");
    if (find_slot(binary, place))
        return true;
    /* Only a main program can do without a slot. */
    place->model = TLS_CONSTANT;
    place->addr =
        symbol.vaddr + ARCH_MAIN_TLS_OFFSET(block->p_vaddr, block->p_memsz, block->p_align ?: 1);
    return binary_header(binary)->e_type == ET_EXEC || binary_debug_slot(binary);
}

static bool next_with(struct cursor *in, uint64_t number, struct cursor *body)
{
    for (struct wire_field field; wire_next(in, &field);) {
        *body = field.body;
        if (field.number == number && field.type == WIRE_BYTES)
            return true;
    }
    return false;
}

/* Empty if the message has none. */
static struct cursor field_of(struct cursor message, uint64_t number)
{
    struct cursor body;
    return next_with(&message, number, &body) ? body : cursor_over("", 0);
}

static bool is_text(struct cursor bytes, const char *text)
{
    return bytes.left == strlen(text) && cursor_starts_with(bytes, text);
}

static void read_attribute(struct cursor pair, struct otel_description *description)
{
    struct cursor key = field_of(pair, PAIR_KEY), value = field_of(pair, PAIR_VALUE);
    if (is_text(key, "threadlocal.schema_version")) {
        struct cursor schema = field_of(value, VALUE_STRING);
        description->has_unknown_schema =
            !is_text(schema, "tls_v1") && !is_text(schema, "tlsdesc_v1_dev");
    } else if (is_text(key, "threadlocal.attribute_key_map")) {
        struct cursor array = field_of(value, VALUE_ARRAY), item;
        while (description->keys.len < MAX_KEYS && next_with(&array, ARRAY_VALUES, &item))
            vec_push(&description->keys, field_of(item, VALUE_STRING));
    }
}

/* A resource may have dozens of attributes, such as the command line with its secrets. */
static void read_resource(struct cursor resource, struct otel_description *description)
{
    for (const char *const *key = resource_label_keys; *key; key++) {
        for (struct cursor in = resource, pair; next_with(&in, RESOURCE_ATTRIBUTES, &pair);) {
            if (!is_text(field_of(pair, PAIR_KEY), *key))
                continue;
            vec_push(&description->resource, field_of(pair, PAIR_KEY));
            vec_push(&description->resource, field_of(field_of(pair, PAIR_VALUE), VALUE_STRING));
            break;
        }
    }
}

void otel_describe(struct cursor message, struct otel_description *description)
{
    read_resource(field_of(message, CONTEXT_RESOURCE), description);
    for (struct cursor pair; next_with(&message, CONTEXT_ATTRIBUTES, &pair);)
        read_attribute(pair, description);
}

void otel_description_free(struct otel_description *description)
{
    vec_free(&description->keys);
    vec_free(&description->resource);
    description->has_unknown_schema = false;
}
