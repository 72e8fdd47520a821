/*
 * Writes to a client. Its own memory is never written: only a memfd that it has made for that,
 * sealed and paid for. These return false if there is none at the address, or it cannot be opened.
 */
#pragma once

#include "base/buffer.h"

bool mailbox_knock(uint32_t pid, uint64_t root_addr);
bool mailbox_give_receipt(uint32_t pid, uint64_t root_addr, uint64_t serial);
/* Also false unless the text fits into CLIENT_REPLY_SIZE, with 8 bytes for its size. */
bool mailbox_reply(uint32_t pid, uint64_t reply_addr, const struct buffer *text);
