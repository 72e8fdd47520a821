/* Runs its argument as a Python module, the way that servers load their scripts. */
#include <Python.h>

int main(int argc, char **argv)
{
    Py_Initialize();
    PyObject *code = Py_CompileString(argv[1], "script.py", Py_file_input);
    return !code || !PyImport_ExecCodeModule("script", code);
}
