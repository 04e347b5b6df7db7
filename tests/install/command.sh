#!/usr/bin/env bash
# The lazytensor command, whose path is the argument.
source "$(dirname "$0")/checks.sh"
lazytensor=$1
export LT_CACHE_DIR=$scratch/cache LT_DEVICE=cpu

expect 0 'cpu \(default\)' "$lazytensor" devices
expect 1 'LT_DEVICE: there is no device "tpu".*cpu: ' env LT_DEVICE=tpu "$lazytensor" devices
expect 1 'LT_NUM_THREADS: expected' env LT_NUM_THREADS=lots "$lazytensor" self-test
expect 0 'cpu matmul +ok' "$lazytensor" self-test
expect 0 'strict:1 matmul +ok' "$lazytensor" self-test strict:1
expect 1 'FAILED: .*out of memory' env LT_MEMORY_LIMIT=1K "$lazytensor" self-test

expect 0 'entries: 0' "$lazytensor" cache
echo entry >"$LT_CACHE_DIR/0123456789abcdef0123456789abcdef.kernel"
expect 0 $'entries: 1\nbytes: 6' "$lazytensor" cache
expect 2 usage "$lazytensor" cache clean
expect 0 'entries: 0' "$lazytensor" cache clear
chmod 777 "$LT_CACHE_DIR"
expect 0 'not used: other users can write' "$lazytensor" cache

expect 0 '^lazytensor [0-9]+\.[0-9]+\.[0-9]+$' "$lazytensor" --version
expect 0 usage "$lazytensor" --help
expect 2 usage "$lazytensor"
