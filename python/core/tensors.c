/* The usual call on PyTorch's tensors, which Python would take longer to prepare than a decoding
 * step's product runs. It declines all that needs a copy, a choice or an explanation.
 *
 * The functions that return a pointer give NULL both to decline and to raise. */
#include "call.h"

enum { OUT_DTYPE = COMMON_ARGUMENTS, TORCH, COUNT };

/* The items of the argument TORCH; see _libraries.py. */
enum { API, CLASSES, REQUIRES_GRAD, IS_NEG, IS_GRAD_ENABLED, MAY_RECORD, EMPTY, USUAL, DTYPES };

/* Releases x. NULL counts as true. */
static bool is_true(PyObject *x)
{
    const bool result = x != Py_False;
    Py_XDECREF(x);
    return result;
}

/* A tensor's address is then only its offset. Asking is slow, and most addresses are too high. */
static bool is_freed(PyObject *x, const void *address)
{
    if (!address || (uintptr_t)address >= UINT64_C(1) << 40)
        return false;
    PyObject *storage = PyObject_CallMethod(x, "untyped_storage", NULL);
    PyObject *start = storage ? PyObject_CallMethod(storage, "data_ptr", NULL) : NULL;
    const bool freed = !start || PyObject_Not(start);
    Py_XDECREF(start);
    Py_XDECREF(storage);
    return freed;
}

static PyObject *plain_view(PyObject *module, PyObject *torch, PyObject *x)
{
    if (PySet_Contains(PyTuple_GetItem(torch, CLASSES), (PyObject *)Py_TYPE(x)) != 1)
        return NULL;
    if (is_true(PyObject_GetAttr(x, PyTuple_GetItem(torch, REQUIRES_GRAD))) &&
        (PyErr_Occurred() || is_true(PyObject_CallNoArgs(PyTuple_GetItem(torch, IS_GRAD_ENABLED)))))
        return NULL;
    if (is_true(PyObject_CallFunctionObjArgs(PyTuple_GetItem(torch, IS_NEG), x, NULL)))
        return NULL;
    PyObject *view =
        view_from_exchange_api(module, (PyObject *[]){PyTuple_GetItem(torch, API), x}, 2);
    if (!view) {
        PyErr_Clear(); /* the long way explains it */
        return NULL;
    }
    /* A complex tensor may be lazily conjugated. */
    const mm67_type type = ((struct view *)view)->type;
    if (!is_multipliable(type) || type == MM67_CF32 || type == MM67_CF64 ||
        is_freed(x, ((struct view *)view)->data))
        Py_CLEAR(view);
    return view;
}

static const struct view *view_or_null(PyObject *view)
{
    return view == Py_None ? NULL : (struct view *)view;
}

/* Gives new references to the views of the arrays, as far as it gets. */
static bool view_arrays(PyObject **views, PyObject *module, PyObject *const *args)
{
    for (int i = 0; i <= ENDS; i++) {
        const bool absent = i > B && args[i] == Py_None;
        const bool packed = i == B && !PyDict_Check(args[CONTEXT]);
        if (packed && !view_cast(module, args[i]))
            return false;
        views[i] = absent || packed ? Py_NewRef(args[i]) : plain_view(module, args[TORCH], args[i]);
        if (!views[i])
            return false;
    }
    const struct view *out = view_or_null(views[OUT]), *ends = view_or_null(views[ENDS]);
    for (int i = 0; i <= ENDS; i++) {
        const struct view *view = view_or_null(views[i]);
        if (view && (view->gpu != ((struct view *)views[A])->gpu ||
                     (out && i != OUT && !view->packed && may_overlap(view, out))))
            return false;
    }
    return !ends || (ends->type == MM67_I32 && is_dense(ends));
}

/* A borrowed reference. */
static PyObject *find_context(PyObject *contexts, int gpu)
{
    if (!PyDict_Check(contexts))
        return contexts;
    PyObject *key = gpu == HOST ? NULL : PyLong_FromLong(gpu);
    PyObject *context = key ? PyDict_GetItem(contexts, key) : NULL;
    Py_XDECREF(key);
    return context;
}

static PyObject *new_result(PyObject *const *views, PyObject *const *args)
{
    const struct operands x = {
        .views = {(struct view *)views[A], (struct view *)views[B]},
        .group_ends = view_or_null(views[ENDS]),
        .gated = PyLong_AsLong(args[FLAGS]) & MM67_FLAG_GATED,
    };
    PyObject *dtype =
        args[OUT_DTYPE] == Py_None
            ? PyDict_GetItemString(PyTuple_GetItem(args[TORCH], USUAL), name_of(x.views[A]->type))
            : PyDict_GetItem(PyTuple_GetItem(args[TORCH], DTYPES), args[OUT_DTYPE]);
    struct shape shape, strides;
    if (!dtype || !product_shape(&shape, &x))
        return NULL;
    strides.count = shape.count;
    uint64_t stride = 1; /* PyTorch refuses a shape that overflows it */
    for (int i = shape.count - 1; i >= 0; i--) {
        strides.extents[i] = (int64_t)stride;
        stride *= shape.extents[i] ? shape.extents[i] : 1;
    }
    PyObject *first = shape_to_tuple(&shape), *second = first ? shape_to_tuple(&strides) : NULL;
    PyObject *result = second ? PyObject_CallFunctionObjArgs(PyTuple_GetItem(args[TORCH], EMPTY),
                                                             args[A], first, second, dtype, NULL)
                              : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return result;
}

/* `call` has the views, and room for multiply's other arguments. */
static PyObject *multiply_views(PyObject **call, PyObject *module, PyObject *const *args)
{
    call[CONTEXT] = find_context(args[CONTEXT], ((struct view *)call[A])->gpu);
    if (!call[CONTEXT] || (args[OUT] != Py_None && args[OUT_DTYPE] != Py_None))
        return NULL;
    for (int i = ALPHA; i < COMMON_ARGUMENTS; i++)
        call[i] = args[i];
    call[KERNEL] = Py_None;
    call[REPORT] = Py_False;

    PyObject *result = args[OUT] == Py_None ? new_result(call, args) : Py_NewRef(args[OUT]);
    if (result && args[OUT] == Py_None) {
        Py_DECREF(call[OUT]);
        call[OUT] = view_from_exchange_api(
            module, (PyObject *[]){PyTuple_GetItem(args[TORCH], API), result}, 2);
    }
    PyObject *done = result && call[OUT] ? multiply(module, call, MULTIPLY_ARGUMENTS) : NULL;
    if (!done)
        Py_CLEAR(result);
    Py_XDECREF(done);
    return result;
}

PyObject *multiply_tensors(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    if (!check_count(count, COUNT))
        return NULL;
    PyObject *may_record = PyTuple_GetItem(args[TORCH], MAY_RECORD);
    PyObject *call[MULTIPLY_ARGUMENTS] = {0}, *result = NULL;
    if (may_record && !is_true(PyObject_CallNoArgs(may_record)) && view_arrays(call, module, args))
        result = multiply_views(call, module, args);
    for (int i = 0; i <= ENDS; i++)
        Py_XDECREF(call[i]);
    return result || PyErr_Occurred() ? result : Py_NewRef(Py_None);
}
