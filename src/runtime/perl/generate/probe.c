/* Prints the row of layouts.inc for the headers that it is compiled against, of a Perl with
 * threads. */
#include <EXTERN.h>
#include <perl.h>

#include "runtime/perl/abi.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define AT(ours, type, member) SAME(ours, offsetof(type, member))

SAME(PERL_CONTEXT_TYPE_MASK, CXTYPEMASK);
SAME(PERL_CONTEXT_SORT_BLOCK, CXt_NULL);
SAME(PERL_CONTEXT_SUB, CXt_SUB);
SAME(PERL_CONTEXT_FORMAT, CXt_FORMAT);
SAME(PERL_CONTEXT_EVAL, CXt_EVAL);
SAME(PERL_CONTEXT_IS_EVAL_BLOCK, CXp_TRYBLOCK);
SAME(PERL_CONTEXT_IS_UNSEEN, CXp_SUB_RE_FAKE);
#if PERL_VERSION >= 36
SAME(PERL_CONTEXT_IS_UNSEEN, CXp_TRY);
SAME(PERL_CONTEXT_DEFER, CXt_DEFER);
#endif
SAME(PERL_MAIN_STACK, PERLSI_MAIN);
SAME(PERL_TYPE_MASK, SVTYPEMASK);
SAME(PERL_TYPE_GLOB, SVt_PVGV);
SAME(PERL_TYPE_HASH, SVt_PVHV);
SAME(PERL_TYPE_CODE, SVt_PVCV);
SAME(PERL_TYPE_FORMAT, SVt_PVFM);
SAME(PERL_HASH_HAS_NAME_PART, SVf_OOK);
SAME(PERL_CODE_IS_NAMED, CVf_NAMED);
SAME(PERL_CODE_IS_LEXICAL, CVf_LEXICAL);
AT(PERL_VALUE_BODY, SV, sv_any);
AT(PERL_VALUE_FLAGS, SV, sv_flags);
AT(PERL_VALUE_DATA, SV, sv_u);
AT(PERL_KEY_TEXT, HEK, hek_key);
AT(PERL_HASH_LAST_BUCKET, XPVHV, xhv_max);
AT(0, struct xpvhv_aux, xhv_name_u);
AT(PERL_NAME_PART_COUNT, struct xpvhv_aux, xhv_name_count);
AT(PERL_GLOB_NAME, XPVGV, xiv_u);
AT(PERL_GLOB_PACKAGE, XPVGV, xnv_u);
AT(PERL_CODE_PACKAGE, XPVCV, xcv_stash);
AT(PERL_CODE_GLOB, XPVCV, xcv_gv_u);
AT(PERL_CODE_PATH, XPVCV, xcv_file);
AT(PERL_CODE_FLAGS, XPVCV, xcv_flags);
AT(PERL_STATEMENT_LINE, COP, cop_line);
AT(PERL_STATEMENT_PATH, COP, cop_file);
AT(PERL_STACK_CONTEXTS, PERL_SI, si_cxstack);
AT(PERL_STACK_PREVIOUS, PERL_SI, si_prev);
AT(PERL_STACK_TOP, PERL_SI, si_cxix);
AT(PERL_STACK_TYPE, PERL_SI, si_type);
AT(offsetof(PERL_CONTEXT, blk_sub.retop), PERL_CONTEXT, blk_eval.retop);
AT(offsetof(PERL_CONTEXT, blk_sub.cv), PERL_CONTEXT, blk_format.cv);

#define VALUE(name, value) printf("    .layout.%s = %zu,\n", #name, value)
#define FIELD(name, type, member) VALUE(name, offsetof(type, member))

_Static_assert(sizeof(PERL_CONTEXT) <= PERL_MAX_CONTEXT_SIZE, "the walker copies all of it");

int main(void)
{
    printf("{\n    .version = %d,\n", PERL_VERSION);
    FIELD(interpreter_statement, PerlInterpreter, Icurcop);
    FIELD(interpreter_stack, PerlInterpreter, Icurstackinfo);
    VALUE(context_size, sizeof(PERL_CONTEXT));
    FIELD(context_statement, PERL_CONTEXT, blk_oldcop);
    FIELD(context_return_op, PERL_CONTEXT, blk_sub.retop);
    FIELD(context_code, PERL_CONTEXT, blk_sub.cv);
    FIELD(context_depth, PERL_CONTEXT, blk_sub.olddepth);
    FIELD(context_required_name, PERL_CONTEXT, blk_eval.old_namesv);
#if PERL_VERSION >= 36
    FIELD(hash_name_part, struct xpvhv_with_aux, xhv_aux);
#endif
    printf("},\n");
}
