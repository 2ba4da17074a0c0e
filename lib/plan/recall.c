/* Ranking the table takes longer than a launch, and programs repeat their shapes. So each thread
 * remembers its recent plans, which needs no lock. */
#include "api/normalise.h"
#include "base/error.h"
#include "base/hash.h"
#include "plan/plan.h"
#include "plan/user.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SET_BITS = 4, WAYS = 2 };

/* All that a plan may depend on, without padding. */
struct key {
    int64_t m, n, k, batch, l2_bytes;
    uint64_t user_serial;
    int32_t capability, code_arch, sm90a, sm_count, shared_per_block, shared_per_sm;
    uint8_t clusters_of[MM67_MAX_CLUSTER]; /* from size 1 */
    int32_t max_sms;
    uint32_t flags;
    uint8_t alpha, beta, activation, precision;
    uint32_t transposed;
    struct {
        int64_t row_stride, col_stride, batch_stride;
        int32_t type, alignment;
    } operands[MM67_ROLES];
};

struct memory {
    struct key key; /* m is 0 in an empty one */
    struct mm67_plan plan;
    struct mm67_notes notes;
};

/* Not _Thread_local, which would come out of the stack of every thread in the process. */
static pthread_key_t recent_key;

static void make_key(void)
{
    pthread_key_create(&recent_key, free);
}

static struct memory *recent_plans(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    if (!pthread_getspecific(recent_key))
        pthread_setspecific(recent_key, calloc(WAYS << SET_BITS, sizeof(struct memory)));
    return pthread_getspecific(recent_key);
}

static uint8_t class_of(double scalar)
{
    return scalar == 0 || scalar == 1 ? (uint8_t)scalar : 2;
}

static struct key key_of(const struct mm67_problem *p, const struct mm67_target *t)
{
    struct key key = {.m = p->m,
                      .n = p->n,
                      .k = p->k,
                      .batch = p->batch,
                      .l2_bytes = t->l2_bytes,
                      .user_serial = p->user.kernels ? p->user.kernels->serial : 0,
                      .capability = t->capability,
                      .code_arch = t->code_arch,
                      .sm90a = t->sm90a,
                      .sm_count = t->sm_count,
                      .shared_per_block = t->shared_per_block,
                      .shared_per_sm = t->shared_per_sm,
                      .max_sms = p->max_sms,
                      .flags = p->flags,
                      .alpha = class_of(p->alpha),
                      .beta = class_of(p->beta),
                      .activation = (uint8_t)p->activation,
                      .precision = (uint8_t)p->precision,
                      .transposed = p->transposed};
    memcpy(key.clusters_of, t->clusters_of + 1, sizeof key.clusters_of);
    for (enum mm67_role role = 0; role < MM67_ROLES; role++) {
        const struct mm67_operand *x = mm67_operand_of(p, role);
        key.operands[role].row_stride = x->row_stride;
        key.operands[role].col_stride = x->col_stride;
        key.operands[role].batch_stride = x->batch_stride;
        key.operands[role].type = x->type;
        key.operands[role].alignment =
            x->data ? (int32_t)((uintptr_t)x->data % MM67_WORKSPACE_ALIGN) : -1;
    }
    return key;
}

static unsigned set_of(const struct key *key)
{
    const int64_t parts[] = {key->m,
                             key->n,
                             key->k,
                             key->batch,
                             key->operands[MM67_A].row_stride,
                             key->operands[MM67_B].row_stride};
    return mm67_hash(parts, sizeof parts / sizeof *parts, SET_BITS);
}

mm67_status mm67_plan_recall(struct mm67_plan *plan, const struct mm67_problem *problem,
                             const struct mm67_target *target, const char *name)
{
    struct memory *const recent = recent_plans();
    if (name || !recent)
        return mm67_plan_choose(plan, problem, target, name);
    const struct key key = key_of(problem, target);
    struct memory *set = recent + (size_t)set_of(&key) * WAYS;
    for (int way = 0; way < WAYS; way++)
        if (memcmp(&set[way].key, &key, sizeof key) == 0) {
            *plan = set[way].plan;
            plan->notes = &set[way].notes;
            return MM67_OK;
        }
    MM67_TRY(mm67_plan_choose(plan, problem, target, NULL));
    memmove(set + 1, set, (WAYS - 1) * sizeof *set);
    set[0] = (struct memory){.key = key, .plan = *plan};
    plan->notes = &set[0].notes;
    return MM67_OK;
}

bool mm67_notes_read(const struct mm67_notes *notes, const struct mm67_kernel *kernel, void *value,
                     size_t size)
{
    if (!notes || notes->kernel != kernel)
        return false;
    memcpy(value, notes->bytes, size);
    return true;
}

void mm67_notes_write(struct mm67_notes *notes, const struct mm67_kernel *kernel, const void *value,
                      size_t size)
{
    if (!notes)
        return;
    notes->kernel = kernel;
    memcpy(notes->bytes, value, size);
}
