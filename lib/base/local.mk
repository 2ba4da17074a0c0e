library_sources += \
    lib/base/bits.h \
    lib/base/convert.c lib/base/convert.h \
    lib/base/entry.h \
    lib/base/error.c lib/base/error.h \
    lib/base/family.h \
    lib/base/hash.h \
    lib/base/integers.h \
    lib/base/kernel_fn.h \
    lib/base/launch.h \
    lib/base/matrix.c \
    lib/base/partition.c lib/base/partition.h \
    lib/base/problem.h \
    lib/base/product.c lib/base/product.h \
    lib/base/sized.c lib/base/sized.h \
    lib/base/stream_copy.h \
    lib/base/structure.c lib/base/structure.h \
    lib/base/target.h \
    lib/base/tensor_map.h \
    lib/base/tiers.h \
    lib/base/transform.c lib/base/transform.h \
    lib/base/triangle.h \
    lib/base/types.c lib/base/types.h \
    lib/base/user.h
