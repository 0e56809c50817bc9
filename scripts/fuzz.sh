#!/bin/sh
# Runs each fuzz target for a time, such as 30s. Further arguments go to go test.
# Minimising is cut short: by default, one new input may take a minute.
set -eu
time=$1
shift

git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=: read -r file target; do
	go test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" -fuzztime "$time" -fuzzminimizetime 20x "$@"
done
