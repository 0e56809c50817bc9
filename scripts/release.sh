#!/bin/sh
# Writes a release to dist/: the archives, the chart, the plain manifests and their checksums.
# With IMAGE, the chart and the manifests name that image. Arguments go to GoReleaser.
set -eu
for program in goreleaser helm; do
	command -v $program >/dev/null || { echo "make release needs $program on PATH" >&2 && exit 1; }
done
version=$(scripts/version.sh number)
export FORESAIL_VERSION="${version#v}" FORESAIL_LDFLAGS="$(scripts/version.sh)"
# GoReleaser wants a tag and a remote. Without them, a snapshot gives the same files.
if [ -z "$(git tag --points-at HEAD --list 'v[0-9]*')" ] || [ -z "$(git remote)" ]; then
	set -- --snapshot "$@"
fi
goreleaser release --clean --parallelism 1 "$@"

with_image() { sed "s|foresail:local|${IMAGE:-foresail:local}|" "$1"; }
cp -RL deploy/chart dist/chart
with_image deploy/chart/values.yaml >dist/chart/values.yaml
helm package dist/chart --version "$FORESAIL_VERSION" --app-version "$version" --destination dist
rm -r dist/chart

with_image deploy/install.yaml >dist/install.yaml
for file in deploy/crds/*.yaml; do
	echo ---
	cat "$file"
done >dist/crds.yaml
cp deploy/chart/files/default-project.yaml dist/

cd dist
sum=$(command -v sha256sum || echo shasum -a 256)
$sum foresail-*.tgz install.yaml crds.yaml default-project.yaml >>checksums.txt
