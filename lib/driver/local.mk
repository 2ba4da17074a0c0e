library_sources += \
    lib/driver/diagnose.c \
    lib/driver/diagnose.h \
    lib/driver/driver.c \
    lib/driver/driver.h
