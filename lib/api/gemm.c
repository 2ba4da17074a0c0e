/* The entry points of products and solves: validate, normalise, then hand over to the device. */
#include "api/cpu.h"
#include "api/gpu.h"
#include "api/normalise.h"
#include "api/options.h"
#include "api/packed_view.h"
#include "base/sized.h"
#include "module/module.h"

#include <inttypes.h>

enum mode { QUERY, RUN };

static mm67_status check_epilogue_device(const mm67_context *ctx, const mm67_module *module)
{
    if (!module)
        return MM67_OK;
    if (module->index == ctx->device)
        return mm67_module_check(module);
    if (!ctx->gpu)
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "options.epilogue is code for a GPU, but the context has the CPU");
    return mm67_fail(MM67_ERROR_ARGUMENT,
                     "options.epilogue was loaded on GPU %d but the context has GPU %d; load it "
                     "with this context",
                     module->index, ctx->device);
}

static mm67_status dispatch(const mm67_context *ctx, enum mm67_operation operation,
                            struct mm67_arguments *call, const mm67_options *given, enum mode mode,
                            mm67_gemm_info *info)
{
    *info = (mm67_gemm_info){.kernel = "none"};
    MM67_TRY(mm67_options_read(&call->options, given));
    if (call->options.device_alpha) {
        call->alpha = 1;
        call->options.alpha_imag = 0;
    }
    if (call->options.device_beta) {
        call->beta = 1;
        call->options.beta_imag = 0;
    }
    MM67_TRY(operation == MM67_GEMM ? mm67_validate(call) : mm67_validate_triangular(call));
    MM67_TRY(check_epilogue_device(ctx, call->options.epilogue));
    MM67_TRY(mm67_check_packed_device("b", call->b, ctx->device));
    if (mm67_is_empty(call))
        return MM67_OK;
    struct mm67_problem problem;
    if (operation == MM67_GEMM)
        mm67_normalise(&problem, call);
    else
        mm67_normalise_triangular(&problem, call, operation);
    return ctx->gpu ? mm67_gemm_on_gpu(ctx, &problem, &call->options, mode == RUN, info)
                    : mm67_gemm_on_cpu(&problem, &call->options, mode == RUN, info);
}

static mm67_status run(const mm67_context *ctx, enum mm67_operation operation,
                       struct mm67_arguments *call, const mm67_options *options)
{
    static const char *const names[] = {
        [MM67_GEMM] = "gemm", [MM67_TRMM] = "trmm", [MM67_TRSM] = "trsm"};
    MM67_REQUIRE(ctx);
    mm67_gemm_info info;
    MM67_TRY(mm67_logged(ctx, dispatch(ctx, operation, call, options, RUN, &info)));
    const mm67_matrix *a = call->a, *c = mm67_result_of(call);
    if (ctx->log_level >= MM67_LOG_INFO)
        mm67_log(ctx, MM67_LOG_INFO,
                 "%s %s to %s, m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", batch %" PRId64
                 ": kernel %s, workspace %" PRIu64 " bytes",
                 names[operation], mm67_type_name(a->type), mm67_type_name(c->type), c->rows,
                 c->cols, a->cols, c->batch, info.kernel, info.workspace_size);
    return MM67_OK;
}

static mm67_status query(const mm67_context *ctx, enum mm67_operation operation,
                         struct mm67_arguments *call, const mm67_options *options,
                         mm67_gemm_info *info, size_t size)
{
    MM67_REQUIRE(ctx);
    MM67_REQUIRE(info);
    mm67_gemm_info facts;
    MM67_TRY(mm67_logged(ctx, dispatch(ctx, operation, call, options, QUERY, &facts)));
    mm67_copy_sized(info, size, &facts, sizeof facts);
    return MM67_OK;
}

#define ARGUMENTS(alpha, a, b, beta, c)                                                            \
    (&(struct mm67_arguments){alpha, beta, a, b, c, .options = {0}})

mm67_status mm67_gemm(mm67_context *ctx, double alpha, const mm67_matrix *a, const mm67_matrix *b,
                      double beta, const mm67_matrix *c, const mm67_options *options)
{
    return run(ctx, MM67_GEMM, ARGUMENTS(alpha, a, b, beta, c), options);
}

mm67_status mm67_gemm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                            const mm67_matrix *b, double beta, const mm67_matrix *c,
                            const mm67_options *options, mm67_gemm_info *info, size_t size)
{
    return query(ctx, MM67_GEMM, ARGUMENTS(alpha, a, b, beta, c), options, info, size);
}

mm67_status mm67_trmm(mm67_context *ctx, double alpha, const mm67_matrix *a, const mm67_matrix *b,
                      const mm67_options *options)
{
    return run(ctx, MM67_TRMM, ARGUMENTS(alpha, a, b, 0, b), options);
}

mm67_status mm67_trmm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                            const mm67_matrix *b, const mm67_options *options, mm67_gemm_info *info,
                            size_t size)
{
    return query(ctx, MM67_TRMM, ARGUMENTS(alpha, a, b, 0, b), options, info, size);
}

mm67_status mm67_trsm(mm67_context *ctx, double alpha, const mm67_matrix *a, const mm67_matrix *b,
                      const mm67_options *options)
{
    return run(ctx, MM67_TRSM, ARGUMENTS(alpha, a, b, 0, b), options);
}

mm67_status mm67_trsm_query(mm67_context *ctx, double alpha, const mm67_matrix *a,
                            const mm67_matrix *b, const mm67_options *options, mm67_gemm_info *info,
                            size_t size)
{
    return query(ctx, MM67_TRSM, ARGUMENTS(alpha, a, b, 0, b), options, info, size);
}
