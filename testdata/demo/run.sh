#!/bin/sh
# Runs a scripted fan-out in the real sandbox, on a throwaway copy of this repository.
# Usage: run.sh CORDON
set -eu

binary=${1:?usage: run.sh CORDON}
binary=$(CDPATH='' cd "$(dirname "$binary")" && pwd)/$(basename "$binary")
demo=$(CDPATH='' cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 130' INT
trap 'exit 143' HUP TERM

mkdir "$work/cordon"
for entry in "$demo"/../../* "$demo"/../../.ci; do
	[ "${entry##*/}" = bin ] || [ ! -e "$entry" ] || cp -R "$entry" "$work/cordon/"
done
cd "$work/cordon"

for name in $(env | sed -n 's/^\(CORDON_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
export CORDON_HOME="$work/home"

cordon() {
	printf '\n$ cordon %s\n' "$*"
	"$binary" "$@"
}
fail() {
	echo "demo: $1" >&2
	exit 1
}
fingerprint() { find . -type f -exec cksum {} + | sort | cksum; }

echo "Three explore agents study a copy of this repository. One of them tries to change it."
before=$(fingerprint)
cordon run --model script:testdata/demo/script.yaml "How is this repository put together?"
cordon runs

intruder=$("$binary" runs --json | sed -n '/"agent":"explore".*README/s/^{"id":"\([^"]*\)".*/\1/p')
[ -n "$intruder" ] || fail "the agent that tries to write left no trace"
cordon trace show "$intruder"

"$binary" trace show --json "$intruder" | grep -q '"refused":.*README.md' ||
	fail "the trace records no refused write"
[ "$(fingerprint)" = "$before" ] || fail "the copy changed"
printf '\n%s\n%s\n' "The classifier refused the plain write. The disguised one ran, and the sandbox stopped it." \
	"Every file of the copy has the checksum that it had before."
