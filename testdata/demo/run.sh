#!/bin/sh
# Runs scripted readers, then writers and an undo, in the real sandbox, on a throwaway copy of this repository.
# Usage: run.sh CORDON [landlock|docker]
set -eu

binary=${1:?usage: run.sh CORDON [landlock|docker]}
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
export CORDON_HOME="$work/home" CORDON_SANDBOX="${2:-auto}"

cordon() {
	printf '\n$ cordon'
	for word; do
		case $word in *' '*) printf ' "%s"' "$word" ;; *) printf ' %s' "$word" ;; esac
	done
	echo
	"$binary" "$@"
}
fail() {
	echo "demo: $1" >&2
	exit 1
}
fingerprint() { { find . -type f -exec cksum {} + && find . -perm -100; } | sort | cksum; }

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

# What the copy must be in the end: as it is now, with the coder's changes and yours.
note="# A line that you added by hand."
cp Makefile ../Makefile.before
cp -Rp . "$work/expected"
(
	cd "$work/expected"
	sed -i 's|^clean:$|vet:\n\t$(GO) vet ./...\n\n&|' Makefile
	echo "$note" >>Makefile
	echo 'Run `make vet` before you commit.' >docs/vet.md
)

printf '\n%s\n' "Now two agents change the copy at once. One of them makes a mess, through the shell."
cordon run --mode auto --model script:testdata/demo/undo.yaml "Add a vet target, and tidy up."
if [ -e testdata/demo ] || ! grep -q 'CGO_ENABLED := 1' Makefile; then fail "the second agent changed too little"; fi

printf '\n%s\n' "Both edited the Makefile. You add a line to it too, and then take back the second agent."
echo "$note" >>Makefile
untidy=$("$binary" runs --json | sed -n '/"agent":"general"/s/^{"id":"\([^"]*\)".*/\1/p')
cordon undo "$untidy"

[ "$(fingerprint)" = "$(cd "$work/expected" && fingerprint)" ] || fail "the undo left the wrong files"
printf '\n$ diff ../Makefile.before Makefile\n'
diff ../Makefile.before Makefile || true
printf '\n%s\n' "The mess is gone. The first agent's work and your line are still there, and nothing else differs."
