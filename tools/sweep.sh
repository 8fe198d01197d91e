#!/bin/sh
# What `ninja bench` runs: sweep.sh SPWIN RESULTS_WITHOUT_ENDING REPORT|none [OPTION]..
set -eu
spwin=$1 results=$2 report=$3
shift 3
"$spwin" bench "$@" -r "$results.csv" --json "$results.json"
if [ "$report" = none ]; then
  echo "No report: this build has no Python with Bokeh. tools/run bench sets one up."
else
  "$spwin" report "$results.json" -o "$report"
fi
