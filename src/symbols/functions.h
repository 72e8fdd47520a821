/* Lists the functions of a file, by the names that their frames get. */
#pragma once

#include "binary/debug_file.h"
#include "symbols/hooks.h"

struct function_request {
    struct binary *binary;
    const struct debug_places *places;
    struct symbol_runtimes runtimes;
    struct budget *budget;
};

/* A function comes once for each of its names, and for each table that has it. */
void functions_visit(const struct function_request *request, function_visitor *visit,
                     void *context);
/* The functions that were inlined, by the file's own DWARF. They have only names. */
void functions_visit_inlined(const struct function_request *request, function_visitor *visit,
                             void *context);
/* Whether a runtime counts the calls of the programs that this file runs. */
bool functions_are_of_interpreter(const struct function_request *request);
