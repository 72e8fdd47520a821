/*
 * Runs libiberty's demanglers under guard. A short symbol can expand without end, or loop without
 * writing anything, so both the output and the CPU time are limited.
 */
#include "symbols/demangle.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"

enum {
    MAX_MANGLED_BYTES = 8192,
    MAX_TEMPLATE_COPIES = 1 << 15,
    MAX_D_NESTING = 1 << 17,
    STEPS_PER_NAME = 1024,
};

#define MAX_NAME_CPU_NS (50 * NS_PER_MS)
#define MAX_D_NAME_CPU_NS (10 * NS_PER_MS) /* its output grows all that time */

enum escape {
    ESCAPE_NONE,
    ESCAPE_TOO_LONG,
    ESCAPE_TOO_SLOW,
};

/* Fixed, since an escape from within malloc would break the heap. */
struct output {
    char text[DEMANGLE_MAX_NAME_BYTES + 1];
    size_t len;
};

static __thread sigjmp_buf escape_point;
static __thread volatile sig_atomic_t may_escape;
static __thread char *volatile symbol_to_wipe;

static void on_timer(int number)
{
    for (char *at = symbol_to_wipe; at && *at; at++)
        *at = '\0';
    if (may_escape)
        siglongjmp(escape_point,
                   ESCAPE_TOO_SLOW); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

/* Zero stops the timer. False if there can be none. */
static bool set_timer(int64_t cpu_ns)
{
    static __thread timer_t timer;
    static __thread bool has_timer;
    if (!has_timer) {
        struct sigaction action = { .sa_handler = on_timer, .sa_flags = SA_NODEFER | SA_RESTART };
        struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
        event._sigev_un._tid = gettid();
        sigemptyset(&action.sa_mask);
        sigset_t wanted = action.sa_mask;
        sigaddset(&wanted, SIGVTALRM);
        has_timer = sigaction(SIGVTALRM, &action, NULL) == 0 &&
                    sigprocmask(SIG_UNBLOCK, &wanted, NULL) == 0 &&
                    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0;
    }
    struct itimerspec when = { .it_value.tv_nsec = cpu_ns };
    return has_timer && timer_settime(timer, 0, &when, NULL) == 0;
}

static void add_piece(const char *piece, size_t size, void *context)
{
    if (!size)
        return; /* an empty Rust identifier comes as NULL */
    struct output *output = context;
    size_t room = DEMANGLE_MAX_NAME_BYTES - output->len;
    memcpy(output->text + output->len, piece, size < room ? size : room);
    output->len += size < room ? size : room;
    if (size > room)
        siglongjmp(escape_point, ESCAPE_TOO_LONG);
}

/*
 * libiberty's own limit refuses any C++ symbol above 1,024 bytes, which templates often are. What
 * it guards is a stack array of one item for each pair of a template and a reference.
 */
static bool fits_on_stack(const char *symbol)
{
    size_t templates = 0, references = 0, size = 0;
    for (; symbol[size]; size++) {
        templates += symbol[size] == 'I';
        references += symbol[size] == 'R' || symbol[size] == 'O';
    }
    return size <= MAX_MANGLED_BYTES && templates * references <= MAX_TEMPLATE_COPIES;
}

static bool try_demanglers(const char *symbol, struct output *output)
{
    /* Rust's legacy scheme is a subset of C++'s, so it goes first. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, add_piece, output))
        return true;
    output->len = 0;
    return fits_on_stack(symbol) &&
           cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, add_piece, output);
}

static bool demangle_guarded(const char *symbol, struct output *output, struct budget *budget)
{
    volatile bool done = false;
    switch (sigsetjmp(escape_point, false)) {
    case ESCAPE_NONE:
        may_escape = true;
        done = set_timer(MAX_NAME_CPU_NS) && try_demanglers(symbol, output);
        break;
    case ESCAPE_TOO_LONG:
        memset(output->text + output->len - 3, '.', 3);
        done = true;
        break;
    default:
        budget_allows(budget, BUDGET_STEPS_PER_CHECK);
    }
    may_escape = false;
    set_timer(0);
    output->text[output->len] = '\0';
    return done && output->len;
}

static bool is_d(const char *symbol)
{
    return text_starts_with(symbol, "_D") &&
           (isdigit((unsigned char)symbol[2]) || strcmp(symbol, "_Dmain") == 0);
}

/* The parser recurses for each letter, and each back reference can lead it over them again. */
static bool d_fits_on_stack(const char *symbol)
{
    size_t references = 1, size = 0;
    for (; symbol[size]; size++)
        references += symbol[size] == 'Q';
    return size <= MAX_MANGLED_BYTES && size * references <= MAX_D_NESTING;
}

/*
 * D's demangler allocates, so nothing may jump out of it. The timer wipes its input instead, which
 * it then refuses. The caller frees the result, which is NULL on failure.
 */
static char *demangle_d(const char *symbol, struct budget *budget)
{
    AUTO_FREE char *input = alloc_string(symbol);
    symbol_to_wipe = input;
    char *name = d_fits_on_stack(symbol) && set_timer(MAX_D_NAME_CPU_NS)
                     ? dlang_demangle(input, DMGL_NO_OPTS)
                     : NULL;
    symbol_to_wipe = NULL;
    set_timer(0);
    if (input[0])
        return name;
    free(name);
    budget_allows(budget, BUDGET_STEPS_PER_CHECK);
    return NULL;
}

/* What compilers and optimisers append to the name of a function. */
static const struct clone_word {
    const char *text;
    bool marks_part; /* split off the function; otherwise it is a whole copy */
} clone_words[] = {
    { ".cold", true }, { ".warm", true }, { ".part", true },  { ".__part", true },
    { ".isra" },       { ".constprop" },  { ".lto_priv" },    { ".localalias" },
    { ".llvm" },       { ".__uniq" },     { ".specialized" },
};

/* The one that `text` starts with, or NULL. */
static const struct clone_word *clone_word_at(const char *text)
{
    for (const struct clone_word *word = clone_words; word < clone_words + ARRAY_LEN(clone_words);
         word++)
        if (text_starts_with(text, word->text) && strchr(".", text[strlen(word->text)]))
            return word;
    return NULL;
}

static bool starts_with_dotted_number(const char *text)
{
    size_t digits = strspn(text + 1, "0123456789ABCDEF");
    return digits && strchr(".", text[1 + digits]);
}

/* GraalVM's symbols hold Java's packages, and "truffle.llvm.runtime" is no clone. */
char *demangle_clone_suffix(char *symbol)
{
    for (char *dot = symbol; *dot && (dot = strchr(dot + 1, '.'));) {
        const struct clone_word *word = clone_word_at(dot);
        const char *rest = word ? dot + strlen(word->text) : NULL;
        if (rest && (!*rest || starts_with_dotted_number(rest) || clone_word_at(rest)))
            return dot;
    }
    return symbol + strlen(symbol);
}

bool demangle_is_part(const char *symbol, size_t size)
{
    if (!memchr(symbol, '.', size))
        return false;
    AUTO_FREE char *name = alloc_printf("%.*s", (int)size, symbol);
    for (const char *dot = demangle_clone_suffix(name); (dot = strchr(dot, '.')); dot++) {
        const struct clone_word *word = clone_word_at(dot);
        if (word && word->marks_part)
            return true;
    }
    return false;
}

/* They stay in D's names, and in a thunk's. False if the name ends in none. */
static bool cut_parameters(char *name)
{
    char *close = strrchr(name, ')');
    int depth = 0;
    for (char *at = close; at && at > name && !strchr(close, '.'); at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth) {
            *at = '\0';
            return true;
        }
    }
    return false;
}

static void add_without_abi_tags(struct buffer *out, const char *name)
{
    for (const char *tag, *end; (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));) {
        buffer_add(out, name, (size_t)(tag - name));
        name = end + 1;
    }
    buffer_add_text(out, name);
}

static void add_within_limit(struct buffer *out, const char *name)
{
    if (strlen(name) > DEMANGLE_MAX_NAME_BYTES)
        buffer_printf(out, "%.*s...", DEMANGLE_MAX_NAME_BYTES - 3, name);
    else
        buffer_add_text(out, name);
}

bool demangle_is_mangled(const char *symbol)
{
    return text_starts_with(symbol, "_Z") || text_starts_with(symbol, "_R") || is_d(symbol);
}

void demangle_function(struct buffer *out, const char *symbol, size_t size, struct budget *budget)
{
    AUTO(buffer_free) struct buffer copy = { 0 };
    buffer_add(&copy, symbol, size);
    char *name = buffer_text(&copy);
    *demangle_clone_suffix(name) = '\0';

    struct output output;
    output.len = 0;
    bool is_mangled = demangle_is_mangled(name) && budget_allows(budget, STEPS_PER_NAME);
    AUTO_FREE char *d_name = is_mangled && is_d(name) ? demangle_d(name, budget) : NULL;
    /* A C function such as _D3Draw reads as a variable of D's, which has no parameters. */
    if (d_name && (cut_parameters(d_name) || strcmp(name, "_Dmain") == 0)) {
        add_within_limit(out, d_name);
    } else if (is_mangled && !is_d(name) && demangle_guarded(name, &output, budget)) {
        if (strstr(output.text, "thunk to "))
            cut_parameters(output.text);
        add_without_abi_tags(out, output.text);
    } else {
        /* glibc calls its own functions by these hidden aliases. */
        add_within_limit(out, text_starts_with(name, "__GI_") && name[5] ? name + 5 : name);
    }
}
