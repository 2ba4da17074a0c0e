/* What the module's functions share. _core.pyi describes those. */
#ifndef MM67_PYTHON_CALL_H
#define MM67_PYTHON_CALL_H

#include "shapes.h"

/* The arguments of multiply. Those of describe and multiply_tensors start in the same way. */
enum { ENDS = OPERAND_COUNT, CONTEXT, ALPHA, BETA, PRECISION, ACTIVATION, FLAGS, COMMON_ARGUMENTS };
enum { KERNEL = COMMON_ARGUMENTS, REPORT, MULTIPLY_ARGUMENTS };

PyObject *multiply(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *multiply_tensors(PyObject *module, PyObject *const *args, Py_ssize_t count);

#endif
