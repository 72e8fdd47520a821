/* Matches words to options. Abbreviations are refused, so that adding an option breaks no script.
 */
#include "cli/options.h"

#include "base/buffer.h"
#include "base/did_you_mean.h"
#include "base/number.h"
#include "base/scope.h"

enum {
    HELP_COLUMN = 30,
    HELP_WIDTH = 80,
};

int option_flag(void *field, const char *value, struct error *err)
{
    *(bool *)field = true;
    return 0;
}

int option_text(void *field, const char *value, struct error *err)
{
    if (!*value)
        return error_set(err, "the value is empty; check the variable that it came from");
    *(const char **)field = value;
    return 0;
}

int option_texts(void *field, const char *value, struct error *err)
{
    const char *text;
    if (option_text(&text, value, err) < 0)
        return -1;
    vec_push((vec_text *)field, text);
    return 0;
}

int option_duration(void *field, const char *value, struct error *err)
{
    if (number_parse_duration(value, field, err) < 0)
        return -1;
    if (*(int64_t *)field == 0)
        return error_set(err, "'%s' is no time at all; give a duration above zero", value);
    return 0;
}

int option_size(void *field, const char *value, struct error *err)
{
    if (number_parse_size(value, field, err) < 0)
        return -1;
    if (*(uint64_t *)field == 0)
        return error_set(err, "'%s' is no room at all; give a size above zero", value);
    return 0;
}

struct parser {
    const struct option_group *groups;
    char *settings;
    char **next;
};

/* Finds an option by its letter, or by its name if the letter is 0. */
static const struct option *find(const struct parser *parser, char letter, const char *name,
                                 void **field)
{
    for (const struct option_group *group = parser->groups; group->title; group++) {
        for (const struct option *option = group->options; option->name; option++) {
            if (letter ? option->letter == letter : strcmp(option->name, name) == 0) {
                *field = parser->settings + group->offset + option->offset;
                return option;
            }
        }
    }
    return NULL;
}

static int refuse_unknown(const struct parser *parser, const char *dashes, const char *name,
                          struct error *err)
{
    struct did_you_mean spelling = did_you_mean_for(name);
    did_you_mean_consider(&spelling, "help");
    for (const struct option_group *group = parser->groups; group->title; group++)
        for (const struct option *option = group->options; option->name; option++)
            did_you_mean_consider(&spelling, option->name);
    if (spelling.nearest && name[1])
        return error_set(err, "unknown option '%s%s'; did you mean --%s?", dashes, name,
                         spelling.nearest);
    return error_set(err,
                     "unknown option '%s%s'; --help lists the options, and a command goes after --",
                     dashes, name);
}

static int apply(struct parser *parser, const struct option *option, void *field, const char *value,
                 struct error *err)
{
    if (!option->value_name && value)
        return error_set(err, "--%s takes no value; leave out '=%s'", option->name, value);
    if (option->value_name && !value) {
        if (!*parser->next || strcmp(*parser->next, "--") == 0)
            return error_set(err, "--%s needs a value; write --%s %s", option->name, option->name,
                             option->value_name);
        value = *parser->next++;
    }
    if (option->parse(field, value, err) < 0)
        return error_prefix(err, "--%s", option->name);
    return 0;
}

static int parse_long(struct parser *parser, const char *word, struct error *err)
{
    const char *equals = strchrnul(word, '=');
    AUTO(buffer_free) struct buffer name = { 0 };
    buffer_add(&name, word, (size_t)(equals - word));
    void *field;
    const struct option *option = find(parser, 0, buffer_text(&name), &field);
    if (!option)
        return refuse_unknown(parser, "--", name.len ? name.items : word, err);
    return apply(parser, option, field, *equals ? equals + 1 : NULL, err);
}

static int parse_letters(struct parser *parser, const char *word, struct error *err)
{
    void *field;
    if (word[1] && find(parser, 0, word, &field))
        return refuse_unknown(parser, "-", word, err);
    for (const char *letter = word; *letter; letter++) {
        const struct option *option = find(parser, *letter, NULL, &field);
        if (!option)
            return refuse_unknown(parser, "-", word, err);
        if (option->value_name)
            return apply(parser, option, field, letter[1] ? letter + 1 : NULL, err);
        if (apply(parser, option, field, NULL, err) < 0)
            return -1;
    }
    return 0;
}

int options_parse(const struct option_group *groups, void *settings, char **argv,
                  struct arguments *arguments, struct error *err)
{
    /* Found first, since a subcommand's failure status can depend on it. */
    for (char **word = argv; *word && !arguments->after_dashes; word++)
        if (strcmp(*word, "--") == 0)
            arguments->after_dashes = word + 1;

    struct parser parser = { groups, settings, argv };
    while (*parser.next && strcmp(*parser.next, "--") != 0) {
        const char *word = *parser.next++;
        if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            arguments->wants_help = true;
            return 0;
        }
        if (word[0] != '-' || !word[1])
            vec_push(&arguments->operands, word);
        else if ((word[1] == '-' ? parse_long(&parser, word + 2, err)
                                 : parse_letters(&parser, word + 1, err)) < 0)
            return -1;
    }
    return 0;
}

/* Goes on from HELP_COLUMN, and breaks the lines between words. */
static void print_wrapped(const char *text, FILE *out)
{
    int column = HELP_COLUMN;
    for (const char *word = text; *word; word += strspn(word, " ")) {
        int len = (int)strcspn(word, " "), gap = word != text;
        if (gap && column + gap + len > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
            gap = HELP_COLUMN;
        }
        column += fprintf(out, "%*s%.*s", gap, "", len, word);
        word += len;
    }
    fputc('\n', out);
}

void options_print_help(const struct option_group *groups, FILE *out)
{
    for (const struct option_group *group = groups; group->title; group++) {
        if (*group->title)
            fprintf(out, "\n%s:\n", group->title);
        for (const struct option *option = group->options; option->name; option++) {
            int width =
                option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
            width +=
                fprintf(out, "--%s %s", option->name, option->value_name ? option->value_name : "");
            if (width >= HELP_COLUMN) {
                fputc('\n', out);
                width = 0;
            }
            fprintf(out, "%*s", HELP_COLUMN - width, "");
            AUTO(buffer_free) struct buffer described = { 0 };
            if (option->describe)
                option->describe(&described);
            print_wrapped(option->describe ? buffer_text(&described) : option->help, out);
        }
    }
}

void arguments_free(struct arguments *arguments)
{
    vec_free(&arguments->operands);
}
