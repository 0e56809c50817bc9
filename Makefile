# Needs only Go, Git and make. The binaries go in bin/.

# Foresail runs no Go plugin of Kustomize. Without that loader, Go links by itself, which is much quicker.
export GOFLAGS := $(shell go env GOFLAGS) -tags=kustomize_disable_go_plugin_support

SANDBOX := bin/foresail-sandbox
# The sandbox compiles Kubernetes, so it is built again only when its own files change.
SANDBOX_FILES := $(shell find sandbox -type f ! -name '*_test.go')

.PHONY: build bin/foresail sandbox demo test race faults operators fuzz lint bench docs

build: bin/foresail

bin/foresail:
	@scripts/build.sh . ./cmd/foresail $@ -ldflags="$$(scripts/version.sh)"

$(SANDBOX): $(SANDBOX_FILES)
	@scripts/build.sh sandbox . $@
	@touch $@

# A cluster of your own on loopback, until Ctrl-C.
sandbox:
	@scripts/quick.sh foresail
	@scripts/quick.sh foresail-sandbox
	@bin/quick/foresail-sandbox

demo:
	@scripts/quick.sh foresail
	@scripts/demo.sh plan
	@scripts/quick.sh foresail-sandbox
	@FORESAIL_IN_SANDBOX=1 bin/quick/foresail-sandbox -- scripts/demo.sh sync

test: $(SANDBOX)
	go test -timeout 30m ./...
	go -C sandbox test ./internal/node
	go -C deploy/image test .

# The seeded sample of the fault tests, under the race detector. It needs a C compiler.
race: $(SANDBOX)
	go test -race -timeout 30m ./internal/testing/faults

# Every fault test at its full size.
faults: $(SANDBOX)
	go test -v -count=1 -timeout 2h ./internal/testing/faults -full

# Syncs beside the real External Secrets, cert-manager and Argo Rollouts, which are built once.
operators: $(SANDBOX)
	@scripts/operators.sh
	FORESAIL_OPERATORS=$(CURDIR)/bin/operators go test -v -count=1 -timeout 30m ./internal/testing/operators

FUZZTIME ?= 30s
fuzz:
	scripts/fuzz.sh $(FUZZTIME)

# BENCH picks some, as in BENCH=Command$$.
BENCH ?= .
bench: build $(SANDBOX)
	go -C bench build -o ../bin/ ./cmd/... helm.sh/helm/v4/cmd/helm
	GOBIN=$(CURDIR)/bin go install sigs.k8s.io/kustomize/kustomize/v5@v5.8.2
	go -C bench test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h

docs:
	go test ./cmd/foresail -run CommandReference -update

lint:
	scripts/lint.sh

.PHONY: image release release-check vulncheck

# A tarball in dist/image or, with IMAGE=REGISTRY/NAME:TAG, a push. See docs/install.md.
image:
	@scripts/image.sh

# Archives for every platform, the chart and the plain manifests, in dist/. It needs GoReleaser 2 and Helm.
release:
	@scripts/release.sh

# Tests what is in dist/, go install, and an upgrade from an earlier commit.
release-check: $(SANDBOX)
	@scripts/releasecheck.sh

vulncheck:
	@scripts/vulncheck.sh
