/* A type says how large its objects are, and its tp_members where Python finds their attributes. */
#include "runtime/python/types.h"

#include "base/vec.h"
#include "binary/exports.h"

enum {
    MAX_MEMBERS = 64,
    /* In a PyMemberDef, which starts with its name. */
    MEMBER_OFFSET = 16,
    MEMBER_SIZE = 40,
};

struct member {
    const char *name;
    uint16_t offset;
};

struct type {
    const char *symbol;
    uint16_t size;
    struct member members[4];
};

static uint64_t word_at(const struct binary *binary, uint64_t vaddr)
{
    struct cursor in = binary_bytes_at(binary, vaddr);
    return cursor_u64(&in);
}

/* A linker may leave a pointer's value to its relocation alone. */
static uint64_t pointer_at(const struct binary *binary, uint64_t vaddr)
{
    uint64_t pointer = word_at(binary, vaddr);
    struct cursor in = binary_section(binary, ".rela.dyn", NULL);
    while (!pointer && in.left >= sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        cursor_read(&in, &entry, sizeof(entry));
        if (entry.r_offset == vaddr && !ELF64_R_SYM(entry.r_info))
            pointer = (uint64_t)entry.r_addend;
    }
    return pointer;
}

static bool is_text(struct cursor in, const char *text)
{
    return in.left > strlen(text) && memcmp(in.next, text, strlen(text) + 1) == 0;
}

/* A version may compute an attribute and list no member for it, which contradicts nothing. */
static bool members_agree(const struct binary *binary, uint64_t table_vaddr,
                          const struct type *type)
{
    for (uint64_t i = 0; i < MAX_MEMBERS; i++) {
        uint64_t row = table_vaddr + i * MEMBER_SIZE;
        uint64_t offset = word_at(binary, row + MEMBER_OFFSET);
        if (!offset)
            break;
        struct cursor name = binary_bytes_at(binary, pointer_at(binary, row));
        for (size_t j = 0; j < ARRAY_LEN(type->members) && type->members[j].name; j++)
            if (is_text(name, type->members[j].name) && offset != type->members[j].offset)
                return false;
    }
    return true;
}

static bool type_agrees(const struct binary *binary, const struct python_layout *layout,
                        const struct type *type)
{
    struct binary_symbol symbol;
    if (!binary_find_export(binary, type->symbol, &symbol) &&
        !binary_find_local(binary, type->symbol, &symbol))
        return true;
    if (word_at(binary, symbol.vaddr + layout->type_basic_size) != type->size)
        return false;
    uint64_t table_vaddr =
        type->members[0].name ? pointer_at(binary, symbol.vaddr + layout->type_members) : 0;
    return !table_vaddr || members_agree(binary, table_vaddr, type);
}

const char *python_types_check(const struct binary *binary, const struct python_layout *layout,
                               const struct python_sizes *sizes)
{
    /* From 3.11, the walker reads the interpreter's own frames and no frame objects. */
    const char *frame_members = layout->minor < 11 ? "f_back" : NULL;
    const struct type types[] = {
        { "PyCode_Type",
          layout->code_size,
          { { layout->minor < 11 ? "co_name" : "co_qualname", layout->code_name },
            { "co_filename", layout->code_path },
            { "co_firstlineno", layout->code_first_line },
            { layout->minor < 10 ? "co_lnotab" : "co_linetable", layout->code_lines } } },
        { "PyFrame_Type",
          sizes->frame,
          { { frame_members, layout->frame_previous },
            { "f_code", layout->frame_code },
            { "f_globals", layout->frame_globals },
            { "f_lasti", layout->frame_instruction } } },
        { "PyBytes_Type", sizes->bytes },
        { "PyUnicode_Type", sizes->string },
        { "PyDict_Type", sizes->dict },
    };
    for (size_t i = 0; i < ARRAY_LEN(types); i++)
        if (!type_agrees(binary, layout, &types[i]))
            return types[i].symbol;
    return NULL;
}
