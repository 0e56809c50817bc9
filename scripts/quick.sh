#!/bin/sh
# Puts foresail or foresail-sandbox in bin/quick as soon as it can, for a first try.
# Unless the optimized packages are already in Go's cache, it compiles without optimization, in much less time.
set -eu
mkdir -p bin/quick

stale=$(GOPROXY=off go list -deps -f '{{if .Stale}}{{.ImportPath}}{{end}}' ./cmd/foresail 2>/dev/null) || stale=unknown
if [ "$stale" != unknown ] && [ "$(echo "$stale" | wc -l)" -lt 100 ]; then
	make -s "bin/$1"
	exec ln -f "bin/$1" bin/quick/
fi

# Both programs get the same flags, so that they share Kubernetes' packages.
export CGO_ENABLED=0
unoptimized='-gcflags=all=-N -l -dwarf=false'
case $1 in
foresail) scripts/build.sh . ./cmd/foresail "bin/quick/$1" "$unoptimized" -ldflags="-s -w $(scripts/version.sh)" ;;
*) scripts/build.sh sandbox . "bin/quick/$1" "$unoptimized" -ldflags='-s -w' ;;
esac
