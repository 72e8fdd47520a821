/* Lists the statically defined probes of a file, which SystemTap's sys/sdt.h leaves as notes. */
#pragma once

#include "binary/binary.h"

/* The texts lie in the file, and are not trusted. */
struct usdt_note {
    const char *provider, *name;
    const char *arguments; /* as the assembler spells them, such as "-4@%edi 8@16(%rsp)" */
    uint64_t vaddr, file_offset;
    uint64_t semaphore_offset; /* in the file; 0 if it has none */
};

typedef void usdt_visitor(void *context, const struct usdt_note *note);

/* Leaves out a note whose probe lies outside the code, or whose semaphore outside the data. */
void usdt_visit(const struct binary *binary, usdt_visitor *visit, void *context);
