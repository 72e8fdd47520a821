/* Symbols of each language, and symbols built to hang the demangler. */
#include "unit.h"

#include "base/alloc.h"
#include "base/scope.h"
#include "base/text.h"
#include "symbols/demangle.h"

static char *demangled(const char *symbol)
{
    struct buffer out = { 0 };
    struct budget budget = budget_of(60 * NS_PER_SECOND);
    demangle_function(&out, symbol, strlen(symbol), &budget);
    return buffer_text(&out);
}

static void names_are_as_their_programmer_wrote_them(void **state)
{
    static const char *const cases[][2] = {
        { "main", "main" },
        { "_ZN2ns5parseEPKci", "ns::parse" },
        { "_ZNK2ns6ParserclEv", "ns::Parser::operator()" },
        { "_Z3maxIiET_S0_S0_", "max<int>" },
        { "_ZN2ns4nameB5cxx11Ev", "ns::name" },
        { "_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step" },
        { "_ZThn8_N1B3runEPFviE", "non-virtual thunk to B::run" },
        { "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write" },
        { "_ZN3app12Map$LT$T$GT$3get17h0123456789abcdefE.llvm.123", "app::Map<T>::get" },
        { "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
        { "_RINvCs1234_7mycrate3sumAhj4_EB2_", "mycrate::sum::<[u8; 4]>" },
        { "_D6basket6Basket4fillMxFiZl", "basket.Basket.fill" },
        { "_D6basket__T5twiceTlZQjFNaNbNiNflZl", "basket.twice!(long).twice" },
        { "_D6basket4fillFiZ5innerMFZv.part.0", "basket.fill(int).inner" },
        { "_Dmain", "D main" },
        { "_D3Draw", "_D3Draw" },
        { "_ZN16java.lang.String6lengthEJiv", "java.lang.String::length" },
        { "_ZN24truffle.llvm.runtime.Run4callEJvv", "truffle.llvm.runtime.Run::call" },
        { "parse.cold.llvm.1A2B", "parse" },
        { "parse.cold", "parse" },
        { "parse.part.0", "parse" },
        { "parse.constprop.0.isra.0.cold", "parse" },
        { "_ZN2ns5parseEv.cold", "ns::parse" },
        { "main._omp_fn.0", "main._omp_fn.0" },
        { "main.partition", "main.partition" },
        { "__GI__IO_flush", "_IO_flush" },
        { "_Znonsense", "_Znonsense" },
        { "_Run", "_Run" },
        { "_RNvC03bar", "::bar" },
        { "_RC0", "_RC0" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *name = demangled(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void only_code_that_was_split_off_is_a_part(void **state)
{
    static const char *const parts[] = { "f.cold",   "f.cold.1",   "f.warm",
                                         "f.part.0", "f.__part.2", "f.isra.0.cold" };
    static const char *const functions[] = { "f", "f.isra.0", "f.llvm.12", "main.coldStart",
                                             "_ZN14shop.part.Cart3addEJvv" };
    for (size_t i = 0; i < ARRAY_LEN(parts); i++)
        assert_true(demangle_is_part(parts[i], strlen(parts[i])));
    for (size_t i = 0; i < ARRAY_LEN(functions); i++)
        assert_false(demangle_is_part(functions[i], strlen(functions[i])));
}

static void a_symbol_beyond_libibertys_own_limit_is_demangled(void **state)
{
    AUTO(buffer_free) struct buffer symbol = { 0 };
    buffer_printf(&symbol, "_ZN2ns1500%01500dEv", 0);
    memset(symbol.items + strlen("_ZN2ns1500"), 'x', 1500);
    AUTO_FREE char *name = demangled(buffer_text(&symbol));
    assert_true(text_starts_with(name, "ns::xxx"));
}

/* Each type is a pair of the one before it, so the last has 2^34 leaves. */
static void add_doubling_types(struct buffer *symbol)
{
    buffer_add_text(symbol, "1PIiiE");
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
        buffer_printf(symbol, "S0_IS%c_S%c_E", *id, *id);
}

static void endless_output_is_cut(void **state)
{
    AUTO(buffer_free) struct buffer symbol = { 0 };
    buffer_add_text(&symbol, "_Z1fI");
    add_doubling_types(&symbol);
    buffer_add_text(&symbol, "Evv");
    AUTO_FREE char *name = demangled(buffer_text(&symbol));
    assert_true(text_starts_with(name, "f<P<int, int>, P<P<int, int>"));
    assert_int_equal(strlen(name), DEMANGLE_MAX_NAME_BYTES);
    assert_true(text_ends_with(name, "..."));
}

/* It binds 62^10 lifetimes, in a part of the name that is not printed. */
static void an_endless_silent_loop_is_left(void **state)
{
    const char *symbol = "_RNvMINvC1a1bFGZZZZZZZZZZ_EuEu1f";
    for (int i = 0; i < 2; i++) {
        AUTO_FREE char *name = demangled(symbol);
        assert_string_equal(name, symbol);
    }
}

/* Each type is a map from the one before it to the same, by two back references. */
static void a_d_symbol_that_expands_without_end_is_left(void **state)
{
    AUTO(buffer_free) struct buffer symbol = { 0 };
    buffer_add_text(&symbol, "_D1fFHiiHQeQg");
    for (int i = 0; i < 3; i++)
        buffer_add_text(&symbol, "HQgQi");
    AUTO_FREE char *small = alloc_printf("%sZv", buffer_text(&symbol));
    AUTO_FREE char *small_name = demangled(small);
    assert_string_equal(small_name, "f");
    for (int i = 0; i < 60; i++)
        buffer_add_text(&symbol, "HQgQi");
    buffer_add_text(&symbol, "Zv");
    AUTO_FREE char *name = demangled(buffer_text(&symbol));
    assert_string_equal(name, buffer_text(&symbol));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_as_their_programmer_wrote_them),
        cmocka_unit_test(only_code_that_was_split_off_is_a_part),
        cmocka_unit_test(a_symbol_beyond_libibertys_own_limit_is_demangled),
        cmocka_unit_test(a_d_symbol_that_expands_without_end_is_left),
        cmocka_unit_test(endless_output_is_cut),
        cmocka_unit_test(an_endless_silent_loop_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
