#include "kernels/sm90/modular.h"

#include "kernels/sm90/modular_params.h"
#include "kernels/sm90/policy.h"

_Static_assert(sizeof(struct mm67_sm90_modular_params) <= MM67_MAX_PARAMS,
               "the most that a kernel may take");

extern struct mm67_entry mm67_sm90_modular_entry;

const struct mm67_kernel mm67_sm90_modular_kernel = {
    "sm90_emulated_128x256x128",
    &mm67_sm90_family,
    .needs_sm90a = true,
    .tile_m = MM67_SM90_MODULAR_M,
    .tile_n = MM67_SM90_MODULAR_N,
    .tile_k = MM67_TMA_ROW_BYTES,
    .entry = MM67_IF_SM90A(&mm67_sm90_modular_entry),
    .variant = &(const struct mm67_sm90_parts){MM67_SM90_TMA, MM67_SM90_COOPERATIVE}};

/* Two blocks share the wider operand's tile. */
static struct mm67_config config_of(const struct mm67_product *x)
{
    const bool in_pairs = x->problem.m > MM67_SM90_MODULAR_M && mm67_sm90_clusters(x, 2) > 0;
    return (struct mm67_config){&mm67_sm90_modular_kernel, .cluster_m = 1 + in_pairs,
                                .cluster_n = 1, .cluster_k = 1};
}

double mm67_sm90_modular_time(const struct mm67_product *x)
{
    const struct mm67_config config = config_of(x);
    const double time = mm67_sm90_cost(&config, x).microseconds;
    return time / mm67_sm90_throttling(time, (double)x->sms / x->target->sm_count);
}

void mm67_sm90_bind_modular(struct mm67_launch *launch, const struct mm67_product *x,
                            const struct mm67_moduli *moduli, int32_t parts)
{
    const struct mm67_config config = config_of(x);
    struct mm67_sm90_modular_params *params = mm67_params_of(launch);
    launch->entry = config.kernel->entry;
    mm67_sm90_bind(launch, &config, x, NULL);
    params->moduli = moduli;
    params->parts = (uint32_t)parts;
}
