/* Prints the row of layouts.inc for the PHP headers that it is compiled against. */
#include <php.h>
#include <zend_generators.h>

#include "runtime/php/abi.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define AT(ours, type, member) SAME(ours, offsetof(type, member))

SAME(PHP_INTERNAL_FUNCTION, ZEND_INTERNAL_FUNCTION);
SAME(PHP_USER_FUNCTION, ZEND_USER_FUNCTION);
SAME(PHP_EVAL_CODE, ZEND_EVAL_CODE);
SAME(PHP_OBJECT, IS_OBJECT);
SAME(PHP_CALL_TOP, ZEND_CALL_TOP);
SAME(PHP_CALL_GENERATOR, ZEND_CALL_GENERATOR);
SAME(PHP_OP_SIZE, sizeof(zend_op));
AT(PHP_FRAME_OP, zend_execute_data, opline);
AT(PHP_FRAME_FUNCTION, zend_execute_data, func);
AT(PHP_FRAME_THIS, zend_execute_data, This.value);
AT(PHP_FRAME_CALL_INFO, zend_execute_data, This.u1.type_info);
AT(PHP_FRAME_PREVIOUS, zend_execute_data, prev_execute_data);
AT(PHP_FUNCTION_NAME, zend_function, common.function_name);
AT(PHP_FUNCTION_CLASS, zend_function, common.scope);
AT(PHP_CLASS_NAME, zend_class_entry, name);
AT(PHP_STRING_TEXT, zend_string, val);
AT(PHP_OP_LINE, zend_op, lineno);

#define FIELD(name, type, member) printf("    .layout.%s = %zu,\n", #name, offsetof(type, member))

int main(void)
{
    printf("{\n    .minor = %d,\n", PHP_MINOR_VERSION);
    FIELD(globals_frame, zend_executor_globals, current_execute_data);
    FIELD(function_op_count, zend_op_array, last);
    FIELD(function_ops, zend_op_array, opcodes);
    FIELD(function_path, zend_op_array, filename);
    FIELD(function_first_line, zend_op_array, line_start);
    FIELD(generator_frame, zend_generator, execute_data);
    FIELD(generator_parent, zend_generator, node.parent);
    FIELD(generator_placeholder, zend_generator, execute_fake);
    printf("},\n");
}
