package git

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
)

// maxUnsigned bounds a commit that is offered for signing.
const maxUnsigned = 1 << 20

// relayScript runs git with a stand-in for gpg, which sends what is to be signed to the command's output, ended by a NUL,
// and takes the signature from its input, ended by a dot. Git embeds any signature, so one format serves all three.
// The stand-in lies in HOME, since read-only commands can write to TMPDIR.
const relayScript = `
dir=$(mktemp -d "$HOME/sign.XXXXXX") || exit
trap 'rm -rf "$dir"' EXIT
printf '%s\n' '#!/bin/sh
[ "$2" = -bsau ] || exit 1
{ cat; printf "\000"; } >&4
while IFS= read -r line <&3; do
	[ "$line" = . ] && printf "\n[GNUPG:] SIG_CREATED \n" >&2 && exit
	printf "%s\n" "$line"
done
exit 1' >"$dir/gpg" && chmod +x "$dir/gpg" || exit
message=$1
shift
exec 3<&0 4>&1 >&2
printf %s "$message" | git -c core.quotePath=false -c gpg.format=openpgp -c gpg.program="$dir/gpg" "$@"
`

// relay runs a "git commit" that reads its message from its input, and lets answer reply to its first request
// for a signature, and to no other. Hooks share the channel, so the request is untrusted. An empty answer declines.
func (w Workspace) relay(ctx context.Context, message string, env, args []string, out io.Writer,
	answer func(ctx context.Context, unsigned string) (signature string, err error),
) (asked bool, err error) {
	requests, stdout := io.Pipe()
	stdin, replies := io.Pipe()
	answering, cancel := context.WithCancel(ctx)
	var refusal error
	done := make(chan struct{})
	go func() {
		defer close(done)
		request, err := bufio.NewReader(io.LimitReader(requests, maxUnsigned)).ReadString(0)
		go func() { _, _ = io.Copy(io.Discard, requests) }()
		defer replies.Close()
		if asked = err == nil; asked {
			var signature string
			if signature, refusal = answer(answering, strings.TrimSuffix(request, "\x00")); signature != "" {
				_, _ = io.WriteString(replies, signature+".\n") // If git has gone, its exit code says so.
			}
		}
	}()
	args = slices.Insert(args, slices.Index(args, "commit")+1, "--gpg-sign")
	err = w.Run(ctx, Command{Script: relayScript, Args: append([]string{message}, args...), Env: env, Write: true, Stdin: stdin, Stdout: stdout, Stderr: out})
	cancel()
	stdout.Close()
	stdin.Close()
	<-done
	return asked, cmp.Or(refusal, err)
}
