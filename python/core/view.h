/* The Python type View: where an array's elements lie, as DLPack told it. */
#ifndef MM67_PYTHON_VIEW_H
#define MM67_PYTHON_VIEW_H

#define Py_LIMITED_API 0x030b0000
#include <Python.h>

#include <mm67.h>
#include <stdbool.h>

enum { MAX_AXES = 64 }; /* as in NumPy */
enum { HOST = -1 };

struct shape {
    int count;
    int64_t extents[MAX_AXES];
};

/* What mm67_pack made. */
struct packed {
    mm67_context *ctx;
    mm67_matrix matrix;
};

struct view {
    PyObject base;
    PyObject *owner; /* keeps the elements alive */
    char *data;
    const struct packed *packed; /* if not NULL, it stands for the data, strides and stream */
    struct shape shape;
    int64_t strides[MAX_AXES]; /* in elements; 0 along an extent of 1 */
    mm67_type type;
    int gpu;                   /* its index, or HOST */
    unsigned long long stream; /* orders the work on the elements, if they are on a GPU */
    bool foreign_stream;       /* the array's library will not wait for that stream */
    bool conjugate, read_only, reversed;
};

extern PyType_Spec view_spec;

/* The methods of the module, whose state is the type. _core.pyi describes them. */
PyObject *view_from_capsule(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *view_from_exchange_api(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *view_from_shape(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* The view of `packed`, which `owner` keeps alive, with the shape of its codes. */
PyObject *view_of_packed(PyObject *module, PyObject *owner, const struct packed *packed,
                         const struct shape *shape);

/* NULL, with an exception, for any other object. */
const struct view *view_cast(PyObject *module, PyObject *object);
const char *name_of(mm67_type type); /* empty for 0 */
bool is_multipliable(mm67_type type);
bool is_dense(const struct view *view);
bool may_overlap(const struct view *x, const struct view *y);
PyObject *shape_to_tuple(const struct shape *shape);
bool check_count(Py_ssize_t count, Py_ssize_t expected);

#endif
