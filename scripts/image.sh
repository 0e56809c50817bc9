#!/bin/sh
# Builds the container image, and prints its name for the chart. It needs no container runtime.
# With IMAGE=REGISTRY/NAME:TAG it pushes an image for each of ARCHS. Without, it writes a tarball for one.
set -eu
out=$PWD/dist/image
version=$(scripts/version.sh number)

if [ -n "${IMAGE:-}" ]; then
	set -- push "$IMAGE"
	: "${ARCHS:=amd64 arm64}"
else
	set -- save "$out/foresail.tar"
	: "${ARCHS:=$(go env GOARCH)}"
fi
for arch in $ARCHS; do
	echo "Building foresail $version for linux/$arch. The first time, that takes minutes." >&2
	CGO_ENABLED=0 GOOS=linux GOARCH=$arch go build -trimpath -o "$out/foresail-$arch" \
		-ldflags "-s -w $(scripts/version.sh)" ./cmd/foresail
	set -- "$@" "$out/foresail-$arch"
done
go -C deploy/image run . "$@"
[ -n "${IMAGE:-}" ] || echo "It is in dist/image/foresail.tar." >&2
