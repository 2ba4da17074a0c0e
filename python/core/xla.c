#include "xla.h"

#include "xla_ffi.h"

#include <pthread.h>
#include <string.h>

static struct xla_error *fail(const struct xla_call *call, int code, const char *message)
{
    struct xla_error_request request = {{sizeof request, NULL}, message, code};
    return call->api->create_error(&request);
}

/* XLA asks for it by calling a handler as it is registered. */
static bool tell_version(const struct xla_call *call)
{
    const struct xla_metadata_extension *extension = call->head.extension;
    if (!extension || extension->type != XLA_METADATA_EXTENSION)
        return false;
    extension->metadata->version =
        (struct xla_version){{sizeof(struct xla_version), NULL}, XLA_MAJOR, XLA_MINOR};
    extension->metadata->traits = 0;
    return true;
}

enum { MAX_GPUS = 256 };

static mm67_status context_of(mm67_context **ctx, int device)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static mm67_context *contexts[MAX_GPUS - MM67_DEVICE_CPU];
    mm67_context **kept = &contexts[device - MM67_DEVICE_CPU];
    pthread_mutex_lock(&lock);
    const mm67_status status = *kept ? MM67_OK : open_context(kept, device);
    *ctx = *kept;
    pthread_mutex_unlock(&lock);
    return status;
}

static void point_to_buffers(struct product *p, const struct xla_call *call, int32_t memory)
{
    const struct xla_buffer *const *next = call->arguments.items;
    for (int i = 0; i < OPERAND_COUNT; i++) {
        mm67_matrix *x = &p->broadcast.layout.matrices[i];
        if (x->type) {
            x->data = (i == OUT ? call->results.items[0] : *next++)->data;
            x->memory = memory;
        }
    }
    if (p->options.group_ends)
        p->options.group_ends = (*next)->data;
    p->ends_on_host = p->options.group_ends && memory == MM67_MEMORY_HOST;
}

static struct xla_error *run(const struct xla_call *call, int gpu, void *stream)
{
    struct xla_product x;
    if (call->attributes.count != 1 || call->attributes.strings[0]->size != sizeof x)
        return fail(call, XLA_INVALID_ARGUMENT, "another release of mm67 traced this product");
    if (gpu >= MAX_GPUS)
        return fail(call, XLA_INVALID_ARGUMENT, "mm67 serves only the first 256 GPUs");
    memcpy(&x, call->attributes.strings[0]->bytes, sizeof x);
    point_to_buffers(&x.product, call, gpu == HOST ? MM67_MEMORY_HOST : MM67_MEMORY_DEVICE);
    x.product.options.stream = stream;

    mm67_context *ctx;
    mm67_status status = context_of(&ctx, gpu == HOST ? x.host_device : gpu);
    if (status == MM67_OK)
        status = product_run(&x.product, ctx, false);
    if (status == MM67_OK)
        return NULL;
    return fail(call, status == MM67_ERROR_MEMORY ? XLA_RESOURCE_EXHAUSTED : XLA_INTERNAL,
                mm67_last_error());
}

struct xla_error *xla_on_host(const struct xla_call *call)
{
    return tell_version(call) ? NULL : run(call, HOST, NULL);
}

struct xla_error *xla_on_gpu(const struct xla_call *call)
{
    if (tell_version(call))
        return NULL;
    if (call->api->head.size < sizeof *call->api)
        return fail(call, XLA_INTERNAL, "mm67 needs JAX 0.6 or later");
    struct xla_stream_request stream = {{sizeof stream, NULL}, call->context, NULL};
    struct xla_device_request device = {{sizeof device, NULL}, call->context, 0};
    struct xla_error *error = call->api->get_stream(&stream);
    if (!error)
        error = call->api->get_device(&device);
    return error ? error : run(call, device.device, stream.stream);
}
