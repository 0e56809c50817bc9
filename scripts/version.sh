#!/bin/sh
# Prints the linker's flags that give a build its version and commit. With "number", prints the version alone.
# Where Git knows nothing, as in a source tarball, the binary falls back on what it knows itself.
set -eu
cd "$(dirname "$0")/.."
version= commit=
if [ -e .git ] && commit=$(git describe --always --abbrev=12 --exclude '*' --dirty 2>/dev/null); then
	version=$(git describe --tags --match 'v[0-9]*' 2>/dev/null || true)
fi

if [ "${1:-}" = number ]; then
	echo "${version:-v$(sed -n 's/^version: //p' deploy/chart/Chart.yaml)-dev}"
	exit
fi
package=foresail.dev/foresail/internal/version
echo "-X $package.release=$version -X $package.commit=$commit"
