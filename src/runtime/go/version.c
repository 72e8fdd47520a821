/* The format is the one that Go's package debug/buildinfo reads. */
#include "runtime/go/version.h"

#include <stdlib.h>

enum {
    BUILD_INFO_FLAGS = 15,
    BUILD_INFO_HEADER_BYTES = 32,
    VERSION_IS_INLINE = 2, /* from Go 1.18 on; a pointer leads to it before */
};

bool go_built(const struct binary *binary)
{
    static const char note[] = "\4\0\0\0Go\0"; /* the build id's type and owner */
    struct cursor start = binary_bytes(binary);
    return binary_find_section(binary, ".go.buildinfo") ||
           binary_find_section(binary, ".gopclntab") ||
           memmem(start.next, start.left < 8192 ? start.left : 8192, note, sizeof(note));
}

static struct cursor version_text(const struct binary *binary)
{
    struct cursor info = binary_section(binary, ".go.buildinfo", NULL);
    struct cursor in = cursor_at(info, BUILD_INFO_FLAGS);
    if (cursor_u8(&in) & VERSION_IS_INLINE) {
        in = cursor_at(info, BUILD_INFO_HEADER_BYTES);
        return cursor_take(&in, cursor_varint(&in));
    }
    struct cursor string = binary_bytes_at(binary, cursor_u64(&in));
    in = binary_bytes_at(binary, cursor_u64(&string));
    return cursor_take(&in, cursor_u64(&string));
}

unsigned go_release(const struct binary *binary)
{
    /* Such as "go1.27.0", "go1.27rc1" or "devel go1.28-4a1b". */
    char text[32] = "";
    struct cursor in = version_text(binary);
    if (!in.left)
        return 0;
    cursor_read(&in, text, in.left < sizeof(text) ? in.left : sizeof(text) - 1);
    const char *number = strstr(text, "go1.");
    return number ? (unsigned)strtoul(number + strlen("go1."), NULL, 10) : 0;
}
