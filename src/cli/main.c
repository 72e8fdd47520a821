/* Chooses the subcommand, and turns its result into an exit status. */
#include <fcntl.h>

#include "base/alloc.h"
#include "base/did_you_mean.h"
#include "base/scope.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/message.h"
#include "cli/subcommand.h"
#include "profile/language.h"

static const struct subcommand *const subcommands[] = {
#define SUBCOMMAND(name) &name##_subcommand,
#include "cli/subcommands.def"
#undef SUBCOMMAND
    NULL,
};

static int failure_status = EXIT_ERROR;

static void exit_without_memory(void)
{
    fputs("hotwalk: out of memory; raise the memory limit, or work on less at a time\n", stderr);
    _exit(failure_status);
}

/* Otherwise the next file to be opened would receive what is meant for a closed stream. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            _exit(EXIT_ERROR);
}

static int print_overview(void)
{
    AUTO(vec_release) vec_text titles = { 0 };
    vec_push(&titles, "native");
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (kind_is_runtime(kind))
            vec_push(&titles, language_of(kind)->title);
    AUTO(buffer_free) struct buffer languages = { 0 };
    text_add_list(&languages, &titles, "and");
    printf("hotwalk shows where programs spend their time, with whole stacks through kernel,\n"
           "%s code.\n\nUsage: hotwalk COMMAND [OPTIONS]\n\nCommands:\n",
           buffer_text(&languages));
    for (const struct subcommand *const *each = subcommands; *each; each++)
        printf("  %-9s%s\n", (*each)->name, (*each)->summary);
    puts("\n'hotwalk COMMAND --help' gives a command's options and examples, and\n"
         "'hotwalk --version' the release.");
    return EXIT_OK;
}

static int print_help(const struct subcommand *subcommand)
{
    printf("Usage: hotwalk %s %s\n\n%s.\n", subcommand->name, subcommand->usage,
           subcommand->summary);
    options_print_help(subcommand->groups, stdout);
    printf("\nExamples:\n%s", subcommand->examples);
    return EXIT_OK;
}

static const struct subcommand *find_subcommand(const char *name, struct error *err)
{
    struct did_you_mean spelling = did_you_mean_for(name);
    for (const struct subcommand *const *each = subcommands; *each; each++) {
        if (strcmp((*each)->name, name) == 0)
            return *each;
        did_you_mean_consider(&spelling, (*each)->name);
    }
    did_you_mean_consider(&spelling, "--help");
    did_you_mean_consider(&spelling, "--version");
    if (spelling.nearest)
        error_format(err, "unknown command '%s'; did you mean %s?", name, spelling.nearest);
    else
        error_format(err, "unknown command '%s'; 'hotwalk --help' lists the commands", name);
    return NULL;
}

static int run_subcommand(const struct subcommand *subcommand, char **argv, struct error *err)
{
    AUTO_FREE void *settings = alloc_zeroed(1, subcommand->settings_size);
    AUTO(arguments_free) struct arguments arguments = { 0 };
    int status = options_parse(subcommand->groups, settings, argv, &arguments, err);
    if (subcommand->passes_status && arguments.after_dashes && *arguments.after_dashes)
        failure_status = EXIT_OWN_FAILURE;
    if (status == 0)
        status = arguments.wants_help ? print_help(subcommand)
                                      : subcommand->run(settings, &arguments, err);
    if (subcommand->free_settings)
        subcommand->free_settings(settings);
    return status;
}

static int dispatch(char **argv, struct error *err)
{
    if (!*argv)
        return error_set(
            err, "no command given; try 'sudo hotwalk record -- COMMAND', or 'hotwalk --help'");
    if (strcmp(*argv, "--version") == 0) {
        if (argv[1])
            return error_set(err, "unexpected argument '%s'; --version stands alone", argv[1]);
        puts("hotwalk " HOTWALK_VERSION);
        return EXIT_OK;
    }
    bool wants_help =
        strcmp(*argv, "help") == 0 || strcmp(*argv, "--help") == 0 || strcmp(*argv, "-h") == 0;
    if (wants_help && !argv[1])
        return print_overview();
    const struct subcommand *subcommand = find_subcommand(argv[wants_help], err);
    if (!subcommand)
        return -1;
    return wants_help ? print_help(subcommand) : run_subcommand(subcommand, argv + 1, err);
}

int main(int argc, char **argv)
{
    fill_standard_descriptors();
    alloc_set_failure_handler(exit_without_memory);

    struct error err = { 0 };
    int status = dispatch(argv + (argc > 0), &err);
    if (status >= 0 && fflush(stdout) != 0)
        status = error_from_errno(&err, "cannot write to standard output");
    if (status >= 0)
        return status;
    message_print("%s", err.message);
    return failure_status;
}
