#include "view.h"

#include "dlpack_1.h"

#include <string.h>
#include <structmember.h>

static const struct {
    const char *name; /* as every array library spells it */
    uint8_t code;
} types[] = {
    [MM67_F32] = {"float32", kDLFloat},
    [MM67_F64] = {"float64", kDLFloat},
    [MM67_F16] = {"float16", kDLFloat},
    [MM67_BF16] = {"bfloat16", kDLBfloat},
    [MM67_F8E4M3] = {"float8_e4m3fn", kDLFloat8_e4m3fn},
    [MM67_F8E5M2] = {"float8_e5m2", kDLFloat8_e5m2},
    [MM67_I8] = {"int8", kDLInt},
    [MM67_I32] = {"int32", kDLInt},
    [MM67_CF32] = {"complex64", kDLComplex},
    [MM67_CF64] = {"complex128", kDLComplex},
    [MM67_U8] = {"uint8", kDLUInt},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

const char *name_of(mm67_type type)
{
    return type ? types[type].name : "";
}

bool is_multipliable(mm67_type type)
{
    return type && type != MM67_U8;
}

bool check_count(Py_ssize_t count, Py_ssize_t expected)
{
    if (count != expected)
        PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, count);
    return count == expected;
}

PyObject *shape_to_tuple(const struct shape *shape)
{
    PyObject *tuple = PyTuple_New(shape->count);
    for (int i = 0; tuple && i < shape->count; i++) {
        PyObject *extent = PyLong_FromLongLong(shape->extents[i]);
        if (!extent || PyTuple_SetItem(tuple, i, extent) != 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

static PyTypeObject *view_type(PyObject *module)
{
    return *(PyTypeObject **)PyModule_GetState(module);
}

const struct view *view_cast(PyObject *module, PyObject *object)
{
    if (Py_TYPE(object) == view_type(module))
        return (struct view *)object;
    PyErr_Format(PyExc_TypeError, "expected a View, got %R", Py_TYPE(object));
    return NULL;
}

/* ---- From DLPack ---- */

/* 0 for a type that libmm67 lacks. */
static mm67_type type_of(DLDataType dtype)
{
    if (dtype.code == kDLFloat8_e8m0fnu) /* mm67_pack takes its bits */
        dtype.code = kDLUInt;
    for (mm67_type type = MM67_F32; type < TYPE_COUNT; type++)
        if (types[type].name && dtype.code == types[type].code &&
            dtype.bits == 8 * mm67_type_size(type) && dtype.lanes == 1)
            return type;
    return 0;
}

static mm67_type type_named(const char *name)
{
    for (mm67_type type = MM67_F32; type < TYPE_COUNT; type++)
        if (types[type].name && strcmp(name, types[type].name) == 0)
            return type;
    return strcmp(name, "float8_e8m0fnu") == 0 ? MM67_U8 : 0;
}

static void read_layout(struct view *view, const DLTensor *tensor)
{
    const int64_t size = tensor->dtype.bits / 8;
    int64_t dense = 1;
    view->shape.count = tensor->ndim;
    for (int i = tensor->ndim - 1; i >= 0; i--) {
        const int64_t extent = view->shape.extents[i] = tensor->shape[i];
        if (extent > 1 && size > 0) {
            /* CuPy divides negative strides as unsigned numbers. In bytes they are right again. */
            const uint64_t stride = tensor->strides ? tensor->strides[i] : dense;
            view->strides[i] = (int64_t)(stride * size) / size;
            view->reversed |= view->strides[i] < 0;
        }
        dense *= extent;
    }
}

static struct view *view_new(PyObject *module, PyObject *owner, const DLTensor *tensor)
{
    const DLDeviceType device = tensor->device.device_type;
    const bool on_gpu = device == kDLCUDA || device == kDLCUDAManaged;
    if (!on_gpu && device != kDLCPU && device != kDLCUDAHost) {
        PyErr_Format(PyExc_BufferError, "DLPack device type %d is neither the host nor CUDA",
                     (int)device);
        return NULL;
    }
    if (tensor->ndim > MAX_AXES) {
        PyErr_Format(PyExc_BufferError, "it has %d axes, and the limit is %d", tensor->ndim,
                     MAX_AXES);
        return NULL;
    }
    struct view *view = (struct view *)PyType_GenericAlloc(view_type(module), 0);
    if (!view)
        return NULL;
    view->owner = Py_NewRef(owner);
    view->data = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    view->type = type_of(tensor->dtype);
    view->gpu = on_gpu ? tensor->device.device_id : HOST;
    read_layout(view, tensor);
    return view;
}

static bool check_version(DLPackVersion version)
{
    if (version.major != 1)
        PyErr_Format(PyExc_BufferError, "it speaks DLPack %u, and mm67 speaks 1", version.major);
    return version.major == 1;
}

/* The capsule is kept unconsumed, so that its own destructor releases the tensor. */
PyObject *view_from_capsule(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    if (!check_count(count, 1))
        return NULL;
    if (PyCapsule_IsValid(args[0], "dltensor")) {
        const DLManagedTensor *managed = PyCapsule_GetPointer(args[0], "dltensor");
        return (PyObject *)view_new(module, args[0], &managed->dl_tensor);
    }
    const DLManagedTensorVersioned *managed = PyCapsule_GetPointer(args[0], "dltensor_versioned");
    if (!managed || !check_version(managed->version))
        return NULL;
    struct view *view = view_new(module, args[0], &managed->dl_tensor);
    if (view)
        view->read_only =
            managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    return (PyObject *)view;
}

PyObject *view_from_exchange_api(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    if (!check_count(count, 2))
        return NULL;
    const DLPackExchangeAPI *api = PyCapsule_GetPointer(args[0], "dlpack_exchange_api");
    DLTensor tensor;
    void *stream = NULL;
    if (!api || !check_version(api->header.version) ||
        api->dltensor_from_py_object_no_sync(args[1], &tensor) != 0)
        return NULL;
    if (tensor.device.device_type == kDLCUDA &&
        api->current_work_stream(kDLCUDA, tensor.device.device_id, &stream) != 0)
        return NULL;
    struct view *view = view_new(module, args[1], &tensor);
    if (view)
        view->stream = (uintptr_t)stream;
    return (PyObject *)view;
}

PyObject *view_from_shape(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    const char *name = check_count(count, 2) ? PyUnicode_AsUTF8AndSize(args[1], NULL) : NULL;
    if (!name)
        return NULL;
    int64_t extents[MAX_AXES];
    const DLTensor tensor = {.device = {kDLCPU, 0},
                             .ndim = (int)PyTuple_Size(args[0]),
                             .dtype = {.bits = 8}, /* which is enough to give the strides */
                             .shape = extents};
    for (int i = 0; i < tensor.ndim && i < MAX_AXES; i++)
        extents[i] = PyLong_AsLongLong(PyTuple_GetItem(args[0], i));
    struct view *view = PyErr_Occurred() ? NULL : view_new(module, Py_None, &tensor);
    if (view)
        view->type = type_named(name);
    return (PyObject *)view;
}

PyObject *view_of_packed(PyObject *module, PyObject *owner, const struct packed *packed,
                         const struct shape *shape)
{
    struct view *view = (struct view *)PyType_GenericAlloc(view_type(module), 0);
    if (!view)
        return NULL;
    const int device = mm67_context_device(packed->ctx);
    view->owner = Py_NewRef(owner);
    view->packed = packed;
    view->shape = *shape;
    view->strides[0] = packed->matrix.batch > 1; /* only tells that its matrices differ */
    view->gpu = device == MM67_DEVICE_CPU ? HOST : device;
    return (PyObject *)view;
}

/* ---- The type ---- */

static void view_dealloc(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    Py_XDECREF(((struct view *)self)->owner);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(name_of(((struct view *)self)->type));
}

static PyObject *get_multipliable(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(is_multipliable(((struct view *)self)->type));
}

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return shape_to_tuple(&((struct view *)self)->shape);
}

bool is_dense(const struct view *view)
{
    int64_t dense = 1;
    for (int i = view->shape.count - 1; i >= 0; dense *= view->shape.extents[i--])
        if (view->shape.extents[i] > 1 && view->strides[i] != dense)
            return false;
    return true;
}

static PyObject *get_dense(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(is_dense((struct view *)self));
}

static PyObject *reinterpret(PyObject *self, PyObject *name)
{
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!text)
        return NULL;
    ((struct view *)self)->type = type_named(text);
    Py_RETURN_NONE;
}

static PyObject *transpose(PyObject *self, PyObject *Py_UNUSED(args))
{
    struct view *view = (struct view *)self;
    const int last = view->shape.count - 1;
    if (last >= 1) {
        const int64_t extent = view->shape.extents[last], stride = view->strides[last];
        view->shape.extents[last] = view->shape.extents[last - 1];
        view->strides[last] = view->strides[last - 1];
        view->shape.extents[last - 1] = extent;
        view->strides[last - 1] = stride;
    }
    Py_RETURN_NONE;
}

static void find_bounds(const struct view *view, uintptr_t *begin, uintptr_t *end)
{
    const int64_t size = (int64_t)mm67_type_size(view->type);
    *begin = (uintptr_t)view->data;
    *end = *begin + size;
    for (int i = 0; i < view->shape.count; i++) {
        const int64_t reach = (view->shape.extents[i] - 1) * view->strides[i] * size;
        *(reach < 0 ? begin : end) += reach;
    }
}

bool may_overlap(const struct view *x, const struct view *y)
{
    uintptr_t x_begin, x_end, y_begin, y_end;
    find_bounds(x, &x_begin, &x_end);
    find_bounds(y, &y_begin, &y_end);
    return x_begin < y_end && y_begin < x_end;
}

static PyObject *is_readable_beside(PyObject *self, PyObject *object)
{
    const struct view *view = (struct view *)self, *out = NULL;
    if (object != Py_None) {
        out = view_cast(PyType_GetModule(Py_TYPE(self)), object);
        if (!out)
            return NULL;
    }
    return PyBool_FromLong(!view->reversed && !(out && may_overlap(view, out)));
}

static PyMemberDef members[] = {
    {"gpu", T_INT, offsetof(struct view, gpu), READONLY, NULL},
    {"reversed", T_BOOL, offsetof(struct view, reversed), READONLY, NULL},
    {"read_only", T_BOOL, offsetof(struct view, read_only), 0, NULL},
    {"conjugate", T_BOOL, offsetof(struct view, conjugate), 0, NULL},
    {"stream", T_ULONGLONG, offsetof(struct view, stream), 0, NULL},
    {"foreign_stream", T_BOOL, offsetof(struct view, foreign_stream), 0, NULL},
    {0},
};
static PyGetSetDef getters[] = {
    {"dtype", get_dtype, NULL, NULL, NULL},
    {"multipliable", get_multipliable, NULL, NULL, NULL},
    {"dense", get_dense, NULL, NULL, NULL},
    {"shape", get_shape, NULL, NULL, NULL},
    {0},
};
static PyMethodDef methods[] = {
    {"reinterpret", reinterpret, METH_O, NULL},
    {"transpose", transpose, METH_NOARGS, NULL},
    {"is_readable_beside", is_readable_beside, METH_O, NULL},
    {0},
};
static PyType_Slot slots[] = {
    {Py_tp_dealloc, view_dealloc},
    {Py_tp_members, members},
    {Py_tp_getset, getters},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec view_spec = {
    .name = "mm67._core.View",
    .basicsize = sizeof(struct view),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = slots,
};
