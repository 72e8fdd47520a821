/* The input is a command line with a word on each line. Every subcommand parses it; none runs. */
#include "base/alloc.h"
#include "base/buffer.h"
#include "base/scope.h"
#include "cli/subcommand.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse(const struct subcommand *subcommand, char **argv)
{
    struct error err = { 0 };
    AUTO_FREE void *settings = alloc_zeroed(1, subcommand->settings_size);
    AUTO(arguments_free) struct arguments arguments = { 0 };
    if (options_parse(subcommand->groups, settings, argv, &arguments, &err) < 0 && !*err.message)
        abort();
    if (subcommand->free_settings)
        subcommand->free_settings(settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(buffer_free) struct buffer input = { 0 };
    buffer_add(&input, data, size);
    AUTO(vec_release) VEC(char *) words = { 0 };
    for (char *rest = buffer_text(&input); rest;)
        vec_push(&words, strsep(&rest, "\n"));
    vec_push(&words, NULL);

#define SUBCOMMAND(name) parse(&name##_subcommand, words.items);
#include "cli/subcommands.def"
    return 0;
}
