/* Takes a secret out of a file as people save it. */
#include "serve/secret.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/alloc.h"
#include "base/encoding.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 8192
};

static struct cursor trim(struct cursor text)
{
    while (text.left && isspace(*text.next))
        cursor_skip(&text, 1);
    while (text.left && isspace(text.next[text.left - 1]))
        text.left--;
    return text;
}

char *secret_read(const char *path, struct error *err)
{
    AUTO(buffer_free) struct buffer bytes = { 0 };
    AUTO(buffer_free) struct buffer decoded = { 0 };
    if (buffer_add_file(&bytes, AT_FDCWD, path, MAX_FILE_BYTES) < 0) {
        /* Not the path: it may be the secret itself, given by mistake. */
        error_format_errno(err, "cannot read the secret's file");
        error_format_remedy(err, "give the path of a file that holds only the secret");
        return NULL;
    }
    struct cursor text = cursor_over(bytes.items, bytes.len);
    if (encoding_to_utf8(&text, &decoded, err) < 0) {
        error_format_prefix(err, "%s", path);
        return NULL;
    }
    text = trim(text);
    if (!text.left || !text_is_clean((const char *)text.next, text.left)) {
        error_format(err, "%s %s; write the secret alone into it, as one line of text", path,
                     text.left ? "holds several lines or a control character" : "is empty");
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
