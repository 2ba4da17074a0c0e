EXTRA_DIST += tests/fuzz/binary.c tests/fuzz/run
