#include "base/error.h"
#include "image/format.h"

#include <inttypes.h>

_Static_assert(sizeof(mm67_image) == 64, "mm67_image is frozen");

mm67_status mm67_span_corrupt(struct mm67_span s, uint64_t at, const char *what)
{
    return mm67_fail(MM67_ERROR_FILE, "cut or corrupt at offset %" PRIu64 ": %s", s.origin + at,
                     what);
}

mm67_image mm67_bare_image(struct mm67_span s, int32_t kind)
{
    return (mm67_image){.module = s.origin,
                        .offset = s.origin,
                        .size = s.size,
                        .unpacked_size = s.size,
                        .kind = kind,
                        .flags = MM67_IMAGE_BARE};
}

mm67_status mm67_image_scan(const void *bytes, size_t size, uint64_t origin, mm67_image_fn *visit,
                            void *user)
{
    if (size > 0)
        MM67_REQUIRE(bytes);
    MM67_REQUIRE(visit);

    struct mm67_span s = {bytes, size, origin};
    mm67_image image;
    if (mm67_is_fatbin(s))
        return mm67_fatbin_scan(s, visit, user);
    if (mm67_is_cubin(s)) {
        MM67_TRY(mm67_cubin_read(s, &image));
    } else if (mm67_is_ptx(s)) {
        MM67_TRY(mm67_ptx_read(s, &image));
        MM67_TRY(mm67_ptx_check_whole(s));
    } else {
        return mm67_fail(MM67_ERROR_UNSUPPORTED,
                         "no fatbin, cubin or PTX starts at offset %" PRIu64, origin);
    }
    return visit(user, &image);
}
