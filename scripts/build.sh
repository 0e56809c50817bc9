#!/bin/sh
# Builds a Go program. If much must be downloaded or compiled, it shows progress.
# Usage: build.sh MODULE_DIR PACKAGE OUTPUT [FLAG...]
set -eu
output=$PWD/$3 package=$2
cd "$1"
shift 3
# Less garbage collection in the compiler. That changes nothing of its output.
export GOGC=400 GOMEMLIMIT=1500MiB
began=$(date +%s)
report() { echo "  $1, $(($(date +%s) - began)) s"; }

# follow TOTAL COMMAND... counts the modules that go downloads and the packages that it names, and passes errors on.
follow() {
	total=$1
	shift
	{ "$@" 2>&1 || echo "it failed"; } | {
		modules=0 packages=0 code=0
		while IFS= read -r line; do
			case $line in
			"it failed") code=1 ;;
			"go: downloading "*)
				modules=$((modules + 1))
				[ $((modules % 25)) -ne 1 ] || report "downloading module $modules"
				;;
			*[\ :]*) printf '%s\n' "$line" >&2 ;;
			*)
				packages=$((packages + 1))
				[ $((packages % 75)) -ne 0 ] || report "$packages of $total packages"
				;;
			esac
		done
		exit "$code"
	}
}

follow 0 go list -deps -f '{{""}}' "$package"
stale=$(($(go list "$@" -deps -f '{{if .Stale}}{{.ImportPath}}{{end}}' "$package" | wc -l)))
if [ "$stale" -ge 100 ]; then
	echo "Compiling $stale packages for $(basename "$output"). That takes minutes, once."
fi
follow "$stale" go build -v "$@" -o "$output" "$package"
