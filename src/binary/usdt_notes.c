/* Reads the section .note.stapsdt. */
#include "binary/usdt_notes.h"

enum {
    NOTE_TYPE = 3,
    MAX_NOTES = 1 << 16,
};

static struct cursor take_padded(struct cursor *in, uint32_t size)
{
    struct cursor part = cursor_take(in, size);
    uint32_t padding = -size % 4;
    cursor_skip(in, padding < in->left ? padding : in->left);
    return part;
}

/* `base_vaddr` is where .stapsdt.base is now: prelinking moves all else by as much as that. */
static bool read_note(const struct binary *binary, struct cursor in, uint64_t base_vaddr,
                      struct usdt_note *note)
{
    uint64_t vaddr = cursor_u64(&in), noted_base = cursor_u64(&in), semaphore = cursor_u64(&in);
    uint64_t shift = base_vaddr && noted_base ? base_vaddr - noted_base : 0;
    *note = (struct usdt_note){ .vaddr = vaddr + shift };
    note->provider = cursor_string(&in);
    note->name = cursor_string(&in);
    note->arguments = cursor_string(&in);
    return !in.failed && binary_offset_of_vaddr(binary, note->vaddr, PF_X, &note->file_offset) &&
           (!semaphore ||
            (binary_offset_of_vaddr(binary, semaphore + shift, PF_W, &note->semaphore_offset) &&
             note->semaphore_offset % sizeof(uint16_t) == 0));
}

void usdt_visit(const struct binary *binary, usdt_visitor *visit, void *context)
{
    static const char owner[] = "stapsdt";
    struct cursor in = binary_section(binary, ".note.stapsdt", NULL);
    if (in.failed || binary_header(binary)->e_ident[EI_CLASS] != ELFCLASS64)
        return;
    const GElf_Shdr *base = binary_find_section(binary, ".stapsdt.base");
    for (size_t i = 0; i < MAX_NOTES && in.left; i++) {
        uint32_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);
        struct cursor name = take_padded(&in, name_size), description = take_padded(&in, size);
        struct usdt_note note;
        if (type == NOTE_TYPE && name.left == sizeof(owner) && cursor_starts_with(name, owner) &&
            read_note(binary, description, base ? base->sh_addr : 0, &note))
            visit(context, &note);
    }
}
