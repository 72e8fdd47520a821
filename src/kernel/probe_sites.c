/* Turns USDT notes into sites, and their arguments into what BPF reads. */
#include "kernel/probe_sites.h"

#include "unwind/arch_probes.h"

bool probe_sites_add_usdt(vec_probe_site *sites, const struct binary *binary,
                          const struct usdt_note *note, uint32_t cookie)
{
    if (!arch_is_nop(binary_bytes_at(binary, note->vaddr)))
        return false;
    vec_push(sites,
             { note->file_offset, note->semaphore_offset, cookie, .arguments = note->arguments });
    return true;
}

/* "-4@OPERAND" is a signed number of 4 bytes, and "8f@OPERAND" a floating-point one, whose bits are
 * read. The oldest notes give no size. */
static struct usdt_argument read_argument(struct cursor in)
{
    struct usdt_argument argument = { .size = sizeof(uint64_t) };
    if (memchr(in.next, '@', in.left)) {
        argument.is_signed = cursor_starts_with(in, "-");
        cursor_skip(&in, argument.is_signed);
        argument.size = cursor_u8(&in) - '0';
        cursor_skip(&in, cursor_starts_with(in, "f"));
        if (cursor_u8(&in) != '@' || argument.size > sizeof(uint64_t) ||
            __builtin_popcount(argument.size) != 1)
            return (struct usdt_argument){ 0 };
    }
    return arch_read_operand(in, &argument) ? argument : (struct usdt_argument){ 0 };
}

/* Spaces part the arguments, except within brackets. */
static size_t argument_size(const char *text)
{
    size_t size = 0;
    for (bool is_within = false; text[size] && (is_within || text[size] != ' '); size++)
        is_within = text[size] == '[' || (is_within && text[size] != ']');
    return size;
}

void usdt_read_arguments(const char *arguments, struct usdt_spec *spec)
{
    memset(spec, 0, sizeof(*spec));
    for (size_t i = 0; i < MAX_USDT_ARGUMENTS; i++) {
        arguments += strspn(arguments, " ");
        size_t size = argument_size(arguments);
        if (size)
            spec->arguments[i] = read_argument(cursor_over(arguments, size));
        arguments += size;
    }
}
