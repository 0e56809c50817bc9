#!/bin/sh
# Tests what `make release` left in dist/, go install, and the upgrade from an earlier controller.
set -eu
earlier=9c40203
binary=$PWD/bin/foresail-$earlier
if [ ! -x "$binary" ]; then
	git cat-file -e "$earlier^{commit}" || { echo "this needs the history: git fetch --unshallow" >&2 && exit 1; }
	source=$(mktemp -d)
	trap 'rm -rf "$source"' EXIT
	git archive $earlier | tar -x -C "$source"
	go -C "$source" build -o "$binary" ./cmd/foresail
fi
FORESAIL_EARLIER=$binary FORESAIL_DIST=$PWD/dist go test -v -count=1 -timeout 30m ./cmd/foresail -run '^TestRelease'
