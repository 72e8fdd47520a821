/* Knows the common formats that hotwalk does not read, and what converts each. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* Replaces the error if the input begins as one of them does. */
void foreign_explain(struct cursor in, struct error *err);
