/* mm67._core: libmm67's product on views. _core.pyi describes each function. */
#include "call.h"
#include "xla.h"

#include <stdlib.h>
#include <string.h>

static const char context_name[] = "mm67_context", packed_name[] = "mm67_packed";

static PyObject *raise_status(mm67_status status)
{
    PyObject *kind = status == MM67_ERROR_ARGUMENT      ? PyExc_ValueError
                     : status == MM67_ERROR_UNSUPPORTED ? PyExc_NotImplementedError
                     : status == MM67_ERROR_MEMORY      ? PyExc_MemoryError
                                                        : PyExc_RuntimeError;
    return PyErr_Format(kind, "%s", mm67_last_error());
}

/* The context is never destroyed: at exit CUDA may be gone already, and after fork() it is. */
static PyObject *create_context(PyObject *Py_UNUSED(module), PyObject *args)
{
    int device;
    if (!PyArg_ParseTuple(args, "i", &device))
        return NULL;
    mm67_context *ctx;
    PyThreadState *thread = PyEval_SaveThread();
    const mm67_status status = open_context(&ctx, device);
    PyEval_RestoreThread(thread);
    return status == MM67_OK ? PyCapsule_New(ctx, context_name, NULL) : raise_status(status);
}

static PyObject *kernel_names(PyObject *Py_UNUSED(module), PyObject *context)
{
    const mm67_context *ctx = PyCapsule_GetPointer(context, context_name);
    PyObject *names = ctx ? PyList_New(0) : NULL;
    for (int i = 0; names && mm67_kernel_name(ctx, i); i++) {
        PyObject *name = PyUnicode_FromString(mm67_kernel_name(ctx, i));
        if (!name || PyList_Append(names, name) != 0)
            Py_CLEAR(names);
        Py_XDECREF(name);
    }
    return names;
}

/* Those after the first `required` may be None. */
static bool read_views(const struct view **views, int count, int required, PyObject *module,
                       PyObject *const *args)
{
    for (int i = 0; i < count; i++) {
        const bool absent = i >= required && args[i] == Py_None;
        views[i] = absent ? NULL : view_cast(module, args[i]);
        if (!absent && !views[i])
            return false;
    }
    return true;
}

static PyObject *gpu_of(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    int gpu = HOST;
    for (Py_ssize_t i = 0; i < count; i++) {
        const struct view *view;
        if (!read_views(&view, 1, 0, module, args + i))
            return NULL;
        if (!view || view->gpu == HOST)
            continue;
        if (gpu != HOST && gpu != view->gpu)
            return PyErr_Format(PyExc_ValueError,
                                "the arrays are on GPUs %d and %d; move them to one", gpu,
                                view->gpu);
        gpu = view->gpu;
    }
    return PyLong_FromLong(gpu);
}

static PyObject *result_shape(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    struct operands x = {0};
    struct shape shape;
    if (!check_count(count, 4) || !read_views(x.views, 2, 2, module, args) ||
        !read_views(&x.group_ends, 1, 0, module, args + 2))
        return NULL;
    x.gated = args[3] == Py_True;
    return product_shape(&shape, &x) ? shape_to_tuple(&shape) : NULL;
}

/* ---- Streams ---- */

/* A call runs on the stream of its first array on a GPU. Arrays of one library share that. Another
 * library's stream is waited for, and the call must then finish before it returns: that library
 * would not wait for it before it reads or reuses the memory. */
struct stream_choice {
    void *stream;
    bool chosen, must_finish;
};

static mm67_status join_streams(struct stream_choice *choice, mm67_context *ctx,
                                const struct view *const *views, int count)
{
    mm67_status status = MM67_OK;
    for (int i = 0; i < count && status == MM67_OK; i++) {
        const struct view *view = views[i];
        if (!view || view->gpu == HOST || view->packed)
            continue;
        void *stream = (void *)(uintptr_t)view->stream;
        if (!choice->chosen)
            *choice = (struct stream_choice){stream, true, false};
        choice->must_finish |= view->foreign_stream || stream != choice->stream;
        if (stream != choice->stream)
            status = mm67_wait(ctx, stream);
    }
    return status;
}

/* ---- The product ---- */

static bool read_product(struct product *p, struct operands *x, mm67_context **ctx,
                         PyObject *module, PyObject *const *args)
{
    if (!read_views(x->views, OPERAND_COUNT, OUT + 1, module, args) ||
        !read_views(&x->group_ends, 1, 0, module, args + ENDS))
        return false;
    *ctx = PyCapsule_GetPointer(args[CONTEXT], context_name);
    p->alpha = PyComplex_RealAsDouble(args[ALPHA]);
    p->beta = PyComplex_RealAsDouble(args[BETA]);
    p->options = (mm67_options){
        .size = sizeof p->options,
        .alpha_imag = PyComplex_ImagAsDouble(args[ALPHA]),
        .beta_imag = PyComplex_ImagAsDouble(args[BETA]),
        .precision = (int32_t)PyLong_AsLong(args[PRECISION]),
        .activation = (int32_t)PyLong_AsLong(args[ACTIVATION]),
        .flags = (uint32_t)PyLong_AsLong(args[FLAGS]),
        .a_structure = x->views[A]->conjugate ? MM67_CONJUGATE : 0,
        .b_structure = x->views[B]->conjugate ? MM67_CONJUGATE : 0,
        .group_ends = x->group_ends ? (const int32_t *)x->group_ends->data : NULL,
    };
    p->ends_on_host = x->group_ends && x->group_ends->gpu == HOST;
    x->gated = p->options.flags & MM67_FLAG_GATED;
    return !PyErr_Occurred() && broadcast_init(&p->broadcast, x);
}

static mm67_status run(struct product *p, const struct operands *x, mm67_context *ctx)
{
    struct stream_choice choice = {0};
    mm67_status status = join_streams(&choice, ctx, x->views, OPERAND_COUNT);
    if (status == MM67_OK)
        status = join_streams(&choice, ctx, &x->group_ends, 1);
    p->options.stream = choice.stream;
    return status == MM67_OK ? product_run(p, ctx, choice.must_finish) : status;
}

PyObject *multiply(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    struct product p;
    struct operands x;
    mm67_context *ctx;
    if (!check_count(count, MULTIPLY_ARGUMENTS) || !read_product(&p, &x, &ctx, module, args))
        return NULL;
    if (args[KERNEL] != Py_None) {
        p.options.kernel = PyUnicode_AsUTF8AndSize(args[KERNEL], NULL);
        if (!p.options.kernel)
            return NULL;
    }
    const bool report = args[REPORT] == Py_True;
    mm67_gemm_info info = {.kernel = "none"};
    PyThreadState *thread = PyEval_SaveThread();
    mm67_status status = run(&p, &x, ctx);
    if (status == MM67_OK && report)
        status = product_query(&p, ctx, &info);
    PyEval_RestoreThread(thread);
    if (status != MM67_OK)
        return raise_status(status);
    return report ? PyUnicode_FromString(info.kernel) : Py_NewRef(Py_None);
}

static PyObject *describe(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    enum { HOST_DEVICE = COMMON_ARGUMENTS, COUNT };
    struct xla_product described;
    memset(&described, 0, sizeof described); /* XLA's caches compare every byte */
    struct product *p = &described.product;
    struct operands x;
    mm67_context *ctx;
    if (!check_count(count, COUNT) || !read_product(p, &x, &ctx, module, args))
        return NULL;
    described.host_device = PyLong_AsLong(args[HOST_DEVICE]) == HOST ? HOST : MM67_DEVICE_CPU;

    /* The query reads no element, but wants operands that lie apart. */
    const uintptr_t apart = (uintptr_t)1 << 48;
    for (int i = 0; i < OPERAND_COUNT; i++)
        p->broadcast.layout.matrices[i].data = (void *)((i + 1) * apart);
    if (x.group_ends)
        p->options.group_ends = (const int32_t *)((ENDS + 1) * apart);
    mm67_gemm_info info;
    const mm67_status status = product_query(p, ctx, &info);
    if (status != MM67_OK)
        return raise_status(status);
    return PyBytes_FromStringAndSize((const char *)&described, sizeof described);
}

/* ---- 4-bit weights ---- */

/* A destructor has nobody to tell of a failure, and after fork() there is nothing to free. */
static void free_packed(struct packed *packed)
{
    PyThreadState *thread = PyEval_SaveThread();
    (void)mm67_packed_free(packed->ctx, &packed->matrix);
    PyEval_RestoreThread(thread);
    free(packed);
}

static void destroy_packed(PyObject *capsule)
{
    free_packed(PyCapsule_GetPointer(capsule, packed_name));
}

static PyObject *pack(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    enum { CODES, SCALE, ZERO, COUNT };
    const struct view *views[COUNT];
    if (!check_count(count, COUNT + 2) || !read_views(views, COUNT, ZERO, module, args))
        return NULL;
    mm67_context *ctx = PyCapsule_GetPointer(args[COUNT], context_name);
    const mm67_type format = (mm67_type)PyLong_AsLong(args[COUNT + 1]);
    if (PyErr_Occurred())
        return NULL;
    struct packed *packed = malloc(sizeof *packed);
    if (!packed)
        return PyErr_NoMemory();
    packed->ctx = ctx;
    mm67_matrix x[COUNT];
    for (int i = 0; i < COUNT && views[i]; i++)
        x[i] = batch_of(views[i]);

    PyThreadState *thread = PyEval_SaveThread();
    struct stream_choice choice = {0};
    mm67_status status = join_streams(&choice, ctx, views, COUNT);
    if (status == MM67_OK)
        status = mm67_pack(ctx, &packed->matrix, format, &x[CODES], &x[SCALE],
                           views[ZERO] ? &x[ZERO] : NULL, choice.stream);
    PyEval_RestoreThread(thread);
    if (status != MM67_OK) {
        free(packed);
        return raise_status(status);
    }

    PyObject *owner = PyCapsule_New(packed, packed_name, destroy_packed);
    if (!owner) {
        free_packed(packed);
        return NULL;
    }
    PyObject *view = view_of_packed(module, owner, packed, &views[CODES]->shape);
    Py_DECREF(owner);
    return view;
}

/* ---- The module ---- */

#define FASTCALL(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyMethodDef methods[] = {
    {"from_capsule", FASTCALL(view_from_capsule), NULL},
    {"from_exchange_api", FASTCALL(view_from_exchange_api), NULL},
    {"from_shape", FASTCALL(view_from_shape), NULL},
    {"create_context", create_context, METH_VARARGS, NULL},
    {"gpu_of", FASTCALL(gpu_of), NULL},
    {"kernel_names", kernel_names, METH_O, NULL},
    {"result_shape", FASTCALL(result_shape), NULL},
    {"multiply", FASTCALL(multiply), NULL},
    {"multiply_tensors", FASTCALL(multiply_tensors), NULL},
    {"describe", FASTCALL(describe), NULL},
    {"pack", FASTCALL(pack), NULL},
    {0},
};

static int add_handler(PyObject *module, const char *name,
                       struct xla_error *(*handler)(const struct xla_call *))
{
    PyObject *capsule = PyCapsule_New((void *)handler, NULL, NULL);
    const int status = PyModule_AddObjectRef(module, name, capsule);
    Py_XDECREF(capsule);
    return status;
}

static int execute(PyObject *module)
{
    /* The state keeps its reference for good, as the type keeps the module. */
    PyTypeObject **state = PyModule_GetState(module);
    *state = (PyTypeObject *)PyType_FromModuleAndSpec(module, &view_spec, NULL);
    if (!*state || PyModule_AddType(module, *state) != 0 ||
        add_handler(module, "xla_on_host", xla_on_host) != 0 ||
        add_handler(module, "xla_on_gpu", xla_on_gpu) != 0 ||
        PyModule_AddIntMacro(module, HOST) != 0 ||
        PyModule_AddIntConstant(module, "CPU", MM67_DEVICE_CPU) != 0)
        return -1;
    return PyModule_AddStringConstant(module, "version", mm67_version());
}

static PyModuleDef_Slot slots[] = {{Py_mod_exec, execute}, {0}};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "mm67._core", .m_size = sizeof(PyTypeObject *),
    .m_methods = methods,  .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void)
{
    return PyModuleDef_Init(&definition);
}
