/* C functions whose names are spelt like those of other languages. */
#define FUNCTION(name)                        \
    __attribute__((noinline)) int name(int x) \
    {                                         \
        return x * __LINE__;                  \
    }

FUNCTION(uv__run)
FUNCTION(camlFoo__bar_12)
FUNCTION(__table_MOD_size)
FUNCTION(_Dispatch)
FUNCTION(_D3Draw)
FUNCTION(_ada_boost)
