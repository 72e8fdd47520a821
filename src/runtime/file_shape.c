/* Follows the kernel's loader through the segments. */
#include "runtime/file_shape.h"

#include <sys/param.h>

#include "abi/interpreter_keys.h"
#include "binary/exports.h"

bool program_shape_of(const struct binary *binary, struct program_shape *shape)
{
    uint64_t code_start = UINT64_MAX, code_end = 0, data_end = 0;
    const GElf_Ehdr *header = binary_header(binary);
    struct cursor in = cursor_at(binary_bytes(binary), header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        cursor_read(&in, &segment, sizeof(segment));
        if (segment.p_type != PT_LOAD)
            continue;
        data_end = MAX(data_end, segment.p_vaddr + segment.p_filesz);
        if (segment.p_flags & PF_X) {
            code_start = MIN(code_start, segment.p_vaddr);
            code_end = MAX(code_end, segment.p_vaddr + segment.p_filesz);
        }
    }
    *shape =
        (struct program_shape){ program_shape_key(code_end - code_start, data_end - code_start),
                                code_start, data_end, binary_debug_slot(binary) };
    return header->e_ident[EI_CLASS] == ELFCLASS64 &&
           (header->e_type == ET_EXEC || shape->debug_slot_vaddr);
}

bool library_shape_of(const struct binary *binary, uint64_t *key)
{
    const GElf_Phdr *dynamic = binary_find_segment(binary, PT_DYNAMIC);
    if (!dynamic || binary_debug_slot(binary))
        return false;
    *key = library_shape_key(dynamic->p_vaddr);
    return true;
}
