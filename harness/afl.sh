#!/bin/sh
# AFL++ as a tester: afl.sh PROGRAM OUTPUT SECONDS BITS SEED. It runs beside afl.c and inputs.def.
set -eu
started=$(date +%s%N)
# Without these, each run of a 32-bit program clears a map of 8 MiB, and is twenty times slower.
[ "$4" = 64 ] || export AFL_MAP_SIZE=65536 AFL_SKIP_BIN_CHECK=1
export AFL_QUIET=1 AFL_NO_UI=1 AFL_SKIP_CPUFREQ=1 AFL_NO_AFFINITY=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
command -v afl-fuzz >/dev/null || { echo "afl-fuzz is not installed (on Debian or Ubuntu: apt install afl++)" >&2; exit 1; }

gcc "-m$4" -O2 -fPIE -w -c afl.c
# Debian has the runtime of the faster instrumentation for 64 bits only.
if [ "$4" = 64 ]; then compiler=afl-clang-fast; else compiler="afl-gcc -fno-pie -no-pie"; fi
AFL_DONT_OPTIMIZE=1 $compiler "-m$4" -O0 -std=gnu11 -w '-D__alias__(x)=' -x c "$1" -x none afl.o -lm -o target

mkdir seeds
printf '\0' >seeds/short
head -c 1024 /dev/zero >seeds/zeros
for _ in $(seq 256); do printf '\1\0\0\0'; done >seeds/ones

# The program's numbers as a dictionary, each in four bytes and with either sign.
{ echo 1; grep -ow '[0-9]\{1,10\}' "$1"; } | sort -un | head -n 1000 | awk '{
    for (sign = 0; sign < 2; sign++) {
        value = sign ? 2 ^ 32 - $1 % 2 ^ 32 : $1; bytes = ""
        for (byte = 0; byte < 4; byte++) { bytes = bytes sprintf("\\x%02x", value % 256); value = int(value / 256) }
        print "\"" bytes "\""
    } }' >dictionary

# A tenth of the time is left for writing the tests.
left=$(awk "BEGIN { left = $3 * 0.9 - ($(date +%s%N) - $started) / 1e9; print (left > 0.2 ? left : 0.2) }")
timeout --foreground --signal INT "$left" afl-fuzz -i seeds -o found -x dictionary -s "$5" -t 200 -- ./target >log 2>&1 || true
[ -d found/default/queue ] || { tail log >&2; exit 1; }

number=0
for input in found/default/queue/id* found/default/crashes/id*; do
    [ -f "$input" ] || continue
    number=$((number + 1))
    {
        echo '<testcase>'
        SUITECOV_PRINT=1 ./target <"$input" 3>&1 >/dev/null 2>&1 || true
        echo '</testcase>'
    } >"$2/test-$number.xml"
done
