#!/bin/sh
# Runs a test with $PYTHON, or with a Python that has NumPy if there is one: the first on
# PATH is often not the one that the distribution's packages serve.
for python in ${PYTHON:-python3 /usr/bin/python3}; do
    if "$python" -c 'import numpy' 2>/dev/null; then
        exec "$python" -B "$@"
    fi
done
if command -v "${PYTHON:-python3}" >/dev/null; then
    exec "${PYTHON:-python3}" -B "$@"
fi
echo "SKIP: this test needs python3"
exit 77
