#!/bin/sh
# Runs a command with the Oclgrind simulator as its only OpenCL device. Oclgrind reports races and
# bad accesses without changing the exit status, so this fails if it reported anything.
set -eu

prefix=$(dirname "$(dirname "$(readlink -f "$(command -v oclgrind)")")")
output=$(mktemp)
trap 'rm -f "$output"' EXIT

# Oclgrind 21 dies on an intrinsic that LLVM leaves where it inlines a function returning a struct.
export OCLGRIND_BUILD_OPTIONS=-Dalways_inline=noinline

status=0
OCL_ICD_VENDORS="$prefix/lib/oclgrind/liboclgrind-rt-icd.so" \
  OCLGRIND_CHECK_API=1 OCLGRIND_DATA_RACES=1 OCLGRIND_MAX_ERRORS=20 \
  "$@" >"$output" 2>&1 || status=$?
cat "$output"

if grep -Eq '^[[:space:]]+Kernel: |^Oclgrind - OpenCL runtime error|^OCLGRIND FATAL' "$output"; then
  echo "Oclgrind reported the errors above" >&2
  exit 1
fi
exit "$status"
