/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How a file's code reaches a thread-local variable. The dynamic linker fills the slots. */
#pragma once

enum tls_model {
    TLS_CONSTANT,   /* `addr` is itself the offset from the thread pointer */
    TLS_OFFSET,     /* the slot at `addr` has that offset */
    TLS_MODULE,     /* it has a module's number, and an offset into that module's block */
    TLS_DESCRIPTOR, /* its second word is an offset, or else points to such a pair */
};
