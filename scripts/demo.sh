#!/bin/sh
# The two halves of `make demo`. The first needs no cluster, and the sandbox runs the second.
set -eu

say() { printf '\n== %s\n' "$1"; }
foresail() {
	printf '$ foresail %s\n' "$*"
	bin/quick/foresail "$@"
}

if [ "$1" = plan ]; then
	say "The plan for examples/shop, whose hooks need ordinary objects that do not exist yet"
	foresail plan shop examples/shop -n shop
	echo
	exit
fi

# Run by hand, this script would otherwise reach the current kube context.
if [ -z "${FORESAIL_IN_SANDBOX:-}" ]; then
	echo "This runs only inside the sandbox: use make demo." >&2
	exit 1
fi

say "The first sync, on an empty cluster. Its control plane is real; its node only pretends to run pods"
foresail sync shop examples/shop -n shop

say "An upgrade with a new database password. The migration fails unless it gets the new one"
foresail sync shop examples/shop -n shop --patches examples/shop-upgrade.yaml

say "An upgrade whose migration fails. The Secret that was updated for it is put back"
if foresail sync shop examples/shop -n shop --patches examples/shop-broken.yaml; then
	exit 1
fi

say "That hook's Job has been deleted, but its log is kept"
foresail logs shop migrate -n shop

if [ -t 0 ]; then
	printf '\nLook at all this in the web UI? [Y/n] '
	read -r answer || answer=no
	case $answer in
	[nN]*) ;;
	*)
		echo "For kubectl or foresail in another terminal: export KUBECONFIG=$KUBECONFIG"
		foresail ui --listen 127.0.0.1:0
		;;
	esac
else
	printf '\nOn a terminal, make demo now offers the web UI on this cluster.\n'
fi
