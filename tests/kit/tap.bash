# What the kit's tests share: TAP output, a scratch directory, and assertions on commands.
# shellcheck shell=bash
set -uo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 99

# The projects built here must not inherit the settings of the build that runs the tests.
unset MAKEFLAGS MFLAGS MAKELEVEL CUDAARCHS V DESTDIR NVCCFLAGS
read -ra nvcc <<<"${NVCC-nvcc}"
if [[ ${CUDAHOSTCXX-} ]]; then nvcc+=("-ccbin=$CUDAHOSTCXX"); fi
unset CUDAHOSTCXX
test_count=0 failure_count=0

# check DESCRIPTION COMMAND...: one test, which ends at the first command in it that fails.
check() {
    local description=$1 result=ok
    shift
    (
        set -e
        "$@"
    ) >"$scratch/output" 2>&1
    case $? in
    0) ;;
    77) description+=" # SKIP $(tail -n 1 "$scratch/output")" ;;
    *)
        result='not ok'
        failure_count=$((failure_count + 1))
        grep -v '^checking' "$scratch/output" | tail -n 30 | sed 's/^/# /'
        ;;
    esac
    echo "$result $((++test_count)) - $description"
}

skip() {
    echo "$1"
    exit 77
}

finish() {
    echo "1..$test_count"
    ((failure_count == 0))
}

require_nvcc() {
    if ((${#nvcc[@]} == 0)) || ! command -v "${nvcc[0]}" >/dev/null; then
        echo "1..0 # SKIP there is no nvcc"
        exit 0
    fi
}

cuda_major() {
    "${nvcc[@]}" --version | sed -n 's/.*release \([0-9]*\)\..*/\1/p'
}

# prints TEXT COMMAND...: COMMAND succeeds, and TEXT is its whole standard output.
prints() {
    local output
    output=$("${@:2}")
    [[ $output == "$1" ]] || { printf 'expected: %s\n     got: %s\n' "$1" "$output" && return 1; }
}

# says PATTERN COMMAND...: COMMAND succeeds, and its messages hold the glob PATTERN.
says() {
    exits 0 "$@"
}

# fails_with PATTERN COMMAND...
fails_with() {
    exits '[1-9]*' "$@"
}

exits() {
    local output status=0
    output=$("${@:3}" 2>&1) || status=$?
    echo "$output"
    # shellcheck disable=SC2053 # both are patterns
    [[ $status == $1 && $output == *$2* ]] ||
        { echo "expected status $1 and '$2'; the status was $status" && return 1; }
}

# block_of PAGE LANGUAGE PATTERN: the first such code block in doc/PAGE that matches PATTERN.
block_of() {
    awk -v fence="\`\`\`$2" -v pattern="$3" '
        $0 == fence { inside = 1; block = ""; next }
        inside && /^```/ { inside = 0; if (block ~ pattern) { printf "%s", block; found = 1; exit } }
        inside { block = block $0 "\n" }
        END { exit !found }' "$top/doc/$1"
}

# copy_project NAME MACRO-DIRECTORY KIT-DIRECTORY: bootstraps tests/kit/NAME as ./NAME.
copy_project() {
    cp -R "$top/tests/kit/$1" "$1"
    chmod -R u+w "$1"
    mkdir "$1/build-aux" "$1/m4"
    cp "$3"/cuda* "$1/build-aux"
    ACLOCAL_PATH=$2 autoreconf --install --warnings=all,error "$1"
}
