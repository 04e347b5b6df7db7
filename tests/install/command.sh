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

export LT_CACHE_DIR=off
saved=$source_folder/tests/python/files/version_1.lt
expect 0 $'"step": a program of [0-9]+ nodes\n  argument 0: float32 .2.' "$lazytensor" describe "$saved"
expect 0 'result 0: float32 .2. 2 3' "$lazytensor" run "$saved" --program step --results "$scratch/r"
expect 0 '"0": "F32" .2.' "$lazytensor" describe "$scratch/r"
expect 0 '.2. 3 7' "$lazytensor" run --arguments "$scratch/r" --program step --no-native-code "$saved"
expect 0 'loading.*first run.*later runs' "$lazytensor" time "$saved" --program step
expect 1 "no entry 'other'" "$lazytensor" run "$saved" --program other
expect 1 'holds no program' "$lazytensor" run "$scratch/r"
expect 1 'cannot open' "$lazytensor" describe "$scratch/absent"
expect 2 usage "$lazytensor" run "$saved" --program
