/* Bears symbols as ocamlopt 4 and 5 and gccgo write them, with the evidence that each leaves. */
#define FUNCTION(name, symbol)       \
    int name(int x) __asm__(symbol); \
    int name(int x)                  \
    {                                \
        return x * __LINE__;         \
    }

FUNCTION(ocaml_4_marker, "camlBasket__code_begin")
FUNCTION(ocaml_4_operator, "camlBasket__$2b$21_81")
FUNCTION(ocaml_5_marker, "camlStdlib__List.code_begin")
FUNCTION(ocaml_5_function, "camlStdlib__List.map_12")
FUNCTION(go_marker, "__go_init_main")
FUNCTION(go_function, "main.cold")
FUNCTION(go_clone, "main.fill.part.0")
