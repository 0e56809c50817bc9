#!/bin/sh
# Builds three real operators for `make operators`. Each goes in bin/operators/NAME, with its CRDs.
# Each is built in a copy of its own Go module, and only once for each version.
set -eu
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# build NAME MODULE@VERSION CRDS PACKAGE PREPARE, where PREPARE is a function that runs in the copy.
build() {
	out=$root/bin/operators/$1
	[ "$(cat "$out/version" 2>/dev/null)" != "$2" ] || return 0
	echo "Building $2. That takes minutes, once."
	cd "$work"
	go mod download "$2"
	cp -R "$(go list -m -f '{{.Dir}}' "$2")" "$1"
	chmod -R u+w "$1"
	cd "$1"
	$5
	rm -rf "$out"
	mkdir -p "$out/crds"
	cp $3 "$out/crds"
	# Their speed does not matter here, and they compile much sooner unoptimized.
	GOGC=400 CGO_ENABLED=0 go build -buildvcs=false -trimpath -gcflags='all=-N -l -dwarf=false' -ldflags='-s -w' \
		-o "$out/controller" "$4"
	echo "$2" >"$out/version"
}

# The providers are most of the build, and the tests use one.
only_kubernetes_provider() {
	echo 'package register' >pkg/generator/register/register.go
	printf 'package register\nimport _ "%s"\n' github.com/external-secrets/external-secrets/pkg/provider/kubernetes \
		>pkg/provider/register/register.go
}

add_command() {
	mkdir sandbox
	cp "$root/internal/testing/operators/testdata/cert-manager.go" sandbox
}

# No flag sets the address of its metrics and probes.
listen_on_loopback() {
	sed 's/"0\.0\.0\.0:%d"/"127.0.0.1:%d"/' controller/controller.go >edited
	grep -q '"127.0.0.1:%d"' edited
	mv edited controller/controller.go
}

build external-secrets github.com/external-secrets/external-secrets@v0.16.2 deploy/crds/bundle.yaml . \
	only_kubernetes_provider
build cert-manager github.com/cert-manager/cert-manager@v1.21.3 'deploy/crds/*.yaml' ./sandbox add_command
build argo-rollouts github.com/argoproj/argo-rollouts@v1.10.1 'manifests/crds/*-crd.yaml' ./cmd/rollouts-controller \
	listen_on_loopback
