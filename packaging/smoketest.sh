#!/bin/sh
# Validates a tiny suite in both data models. It writes only to a temporary folder.
set -eu
testcov=$(cd "$(dirname "$0")" && pwd)/bin/testcov
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >program.c <<'END'
int __VERIFIER_nondet_int(void);
int main(void) { if (__VERIFIER_nondet_int() > 0) return 1; return 0; }
END
mkdir suite
echo '<testcase><input>5</input></testcase>' >suite/test-1.xml

for model in -32 -64; do
    "$testcov" --test-suite suite $model program.c >log 2>&1 || true
    if ! grep -qx 'Coverage: 50.0%' log || ! grep -qx 'Result: DONE' log; then
        cat log
        exit 1
    fi
done
echo "testcov $("$testcov" --version) works"
