/* Takes a secret's bytes out of a file, whatever their encoding. */
#include "serve/secret.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/scope.h"

enum {
    MAX_FILE_BYTES = 8192
};

/* Leaves out what editors put around a line. */
static struct cursor trim(struct cursor text)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (cursor_starts_with(text, byte_order_mark))
        cursor_skip(&text, strlen(byte_order_mark));
    while (text.left && isspace(*text.next))
        cursor_skip(&text, 1);
    while (text.left && isspace(text.next[text.left - 1]))
        text.left--;
    return text;
}

/* What is wrong with it, or NULL. A secret goes into a header, which a control character ends. */
static const char *find_fault(struct cursor text)
{
    if (!text.left)
        return "is empty";
    if (memchr(text.next, 0, text.left))
        return "holds a zero byte, as a file saved in UTF-16 does";
    while (text.left)
        if (iscntrl(cursor_u8(&text)))
            return "holds several lines or a control character";
    return NULL;
}

char *secret_read(const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer bytes = { 0 };
    if (buffer_add_file(&bytes, AT_FDCWD, path, MAX_FILE_BYTES) < 0) {
        /* Not the path: it may be the secret itself, given by mistake. */
        error_format_errno(err, "cannot read the secret's file");
        error_format_remedy(err, "give the path of a file that holds only the secret");
        return NULL;
    }
    struct cursor text = trim(cursor_over(bytes.items, bytes.len));
    const char *fault = find_fault(text);
    if (fault) {
        error_format(err, "%s %s; write the secret alone into it, as one line of plain text", path,
                     fault);
        return NULL;
    }
    return alloc_printf("%.*s", (int)text.left, text.next);
}

bool secret_matches(const char *secret, const char *offered, size_t offered_size)
{
    size_t size = strlen(secret);
    volatile size_t difference = size ^ offered_size;
    for (size_t i = 0; i < offered_size; i++)
        difference |= (unsigned char)(secret[i % size] ^ offered[i]);
    return difference == 0;
}
