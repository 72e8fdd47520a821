/* Names a Go program's code, and words what hotwalk does not know of its private layouts. */
#pragma once

#include "symbols/hooks.h"

/* The members of struct symbol_hooks. */
bool go_has_tables(struct binary *binary);
size_t go_locate(struct binary *binary, struct location_query *query);
void go_list_functions(struct binary *binary, struct budget *budget, function_visitor *visit,
                       void *context);
char *go_notice(struct binary *binary, bool has_bad_inlines);
