/* Spells a label's value, which a target keeps in one of several forms. */
#pragma once

#include "abi/labels.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* Appends text that is yet to be cleaned. */
void label_value_decode(struct buffer *out, enum label_encoding encoding, struct cursor in);
