/* mm67._core: libmm67's product on views. _core.pyi describes each function. */
#include "broadcast.h"

#include <stdlib.h>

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
    mm67_status status = mm67_context_create(&ctx, device == HOST ? MM67_DEVICE_AUTO : device);
    if (status == MM67_ERROR_FORKED && device == HOST) /* as in a worker of multiprocessing */
        status = mm67_context_create(&ctx, MM67_DEVICE_CPU);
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

struct product {
    mm67_context *ctx;
    struct operands x;
    double alpha, beta;
    mm67_options options;
    mm67_gemm_info *info; /* NULL unless it is asked for */
    struct broadcast broadcast;
    mm67_matrix matrices[OPERAND_COUNT]; /* of the current call */
};

static void point_to_operands(struct product *p)
{
    const struct view *const *views = p->x.views;
    const bool *in_blocks = p->broadcast.layout.in_blocks;
    mm67_options *o = &p->options;
    o->bias = views[BIAS] ? &p->matrices[BIAS] : NULL;
    if (views[A_SCALE])
        *(in_blocks[A_SCALE] ? &o->a_scale : &o->row_scale) = &p->matrices[A_SCALE];
    if (views[B_SCALE])
        *(in_blocks[B_SCALE] ? &o->b_scale : &o->col_scale) = &p->matrices[B_SCALE];
    o->a_structure = views[A]->conjugate ? MM67_CONJUGATE : 0;
    o->b_structure = views[B]->conjugate ? MM67_CONJUGATE : 0;
    o->group_ends = p->x.group_ends ? (const int32_t *)p->x.group_ends->data : NULL;
}

static mm67_status make_calls(struct product *p, bool must_finish)
{
    mm67_matrix *x = p->matrices;
    mm67_status status = MM67_OK;
    for (int64_t call = 0; call < p->broadcast.calls && status == MM67_OK; call++) {
        broadcast_select(&p->broadcast, call, x);
        status = mm67_gemm(p->ctx, p->alpha, &x[A], &x[B], p->beta, &x[OUT], &p->options);
        if (status == MM67_OK && p->info)
            status = mm67_gemm_query(p->ctx, p->alpha, &x[A], &x[B], p->beta, &x[OUT], &p->options,
                                     p->info, sizeof *p->info);
    }
    return status == MM67_OK && must_finish ? mm67_wait(p->ctx, p->options.stream) : status;
}

/* libmm67 reads the ends on its device, wherever the other operands lie. */
static mm67_status make_calls_with_host_ends(struct product *p)
{
    const size_t bytes = p->x.group_ends->shape.extents[0] * sizeof(int32_t);
    void *ends;
    mm67_status status = mm67_alloc(p->ctx, &ends, bytes);
    if (status != MM67_OK)
        return status;
    status = mm67_copy(p->ctx, ends, p->options.group_ends, bytes, p->options.stream);
    p->options.group_ends = ends;
    if (status == MM67_OK)
        status = make_calls(p, true);
    const mm67_status freed = mm67_free(p->ctx, ends);
    return status == MM67_OK ? freed : status;
}

static mm67_status run(struct product *p)
{
    point_to_operands(p);
    struct stream_choice choice = {0};
    mm67_status status = join_streams(&choice, p->ctx, p->x.views, OPERAND_COUNT);
    if (status == MM67_OK)
        status = join_streams(&choice, p->ctx, &p->x.group_ends, 1);
    if (status != MM67_OK)
        return status;
    p->options.stream = choice.stream;
    if (p->x.group_ends && p->x.group_ends->gpu == HOST &&
        mm67_context_device(p->ctx) != MM67_DEVICE_CPU)
        return make_calls_with_host_ends(p);
    return make_calls(p, choice.must_finish);
}

static bool read_arguments(struct product *p, PyObject *module, PyObject *const *args)
{
    if (!read_views(p->x.views, OPERAND_COUNT, OUT + 1, module, args) ||
        !read_views(&p->x.group_ends, 1, 0, module, args + OPERAND_COUNT))
        return false;
    args += OPERAND_COUNT + 1;
    p->ctx = PyCapsule_GetPointer(args[0], context_name);
    p->alpha = PyComplex_RealAsDouble(args[1]);
    p->beta = PyComplex_RealAsDouble(args[2]);
    p->options = (mm67_options){
        .size = sizeof p->options,
        .alpha_imag = PyComplex_ImagAsDouble(args[1]),
        .beta_imag = PyComplex_ImagAsDouble(args[2]),
        .precision = (int32_t)PyLong_AsLong(args[3]),
        .activation = (int32_t)PyLong_AsLong(args[4]),
        .flags = (uint32_t)PyLong_AsLong(args[5]),
        .kernel = args[6] == Py_None ? NULL : PyUnicode_AsUTF8AndSize(args[6], NULL),
    };
    p->x.gated = p->options.flags & MM67_FLAG_GATED;
    return !PyErr_Occurred();
}

static PyObject *multiply(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    struct product p;
    if (!check_count(count, OPERAND_COUNT + 9) || !read_arguments(&p, module, args) ||
        !broadcast_init(&p.broadcast, &p.x))
        return NULL;
    mm67_gemm_info info = {.kernel = "none"};
    p.info = args[count - 1] == Py_True ? &info : NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const mm67_status status = run(&p);
    PyEval_RestoreThread(thread);
    if (status != MM67_OK)
        return raise_status(status);
    return p.info ? PyUnicode_FromString(info.kernel) : Py_NewRef(Py_None);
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
    {"create_context", create_context, METH_VARARGS, NULL},
    {"gpu_of", FASTCALL(gpu_of), NULL},
    {"kernel_names", kernel_names, METH_O, NULL},
    {"result_shape", FASTCALL(result_shape), NULL},
    {"multiply", FASTCALL(multiply), NULL},
    {"pack", FASTCALL(pack), NULL},
    {0},
};

static int execute(PyObject *module)
{
    /* The state keeps its reference for good, as the type keeps the module. */
    PyTypeObject **state = PyModule_GetState(module);
    *state = (PyTypeObject *)PyType_FromModuleAndSpec(module, &view_spec, NULL);
    if (!*state || PyModule_AddType(module, *state) != 0 ||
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
