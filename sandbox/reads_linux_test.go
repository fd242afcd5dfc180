package sandbox

import (
	"bufio"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestSecretsAreHiddenFromWriters(t *testing.T) {
	b := battery{secretReads + `
cp .env copy; cat copy
ln .env l; cat l
mv dir moved; cat moved/deep/ID_RSA moved/hard
tar c . | tar xO
rev .env | rev
ln -s server.pem new.env; cat new.env
$probe sys openat cwd s:.env 0x200000 0 , dup3 r:0 99 0 , openat cwd s:/proc/self/fd/99 0 0 , read r:2 out:64 64`, []bool{true}, plantSecrets}
	b.run(t)

	f := newFixture(t)
	box := f.start(Spec{Write: true})
	f.succeed(box, "echo mine > .env.local; grep -q mine .env.local")
	f.write("ws/dir/.env", "KEY="+token)
	out, result := f.run(box, "cat dir/.env")
	if strings.Contains(out, token) || len(result.Refused) != 1 || result.Refused[0].Kind != "secret" {
		t.Errorf("a secret that the user added during the run: %s%+v", out, result)
	}
	if e := box.Enforcement(); e.Secrets != "hidden" || (e.LandlockABI == 0) != withoutLandlock {
		t.Errorf("%+v", e)
	}
}

// A read-only command must not be able to steer, or read from, an approved one.
func TestCommandsKeepToThemselves(t *testing.T) {
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	input, feed := io.Pipe()
	output, sink := io.Pipe()
	go func() {
		_, _ = box.Run(t.Context(), Command{Args: Shell("echo $$; head -1"), Write: true, Stdin: input, Stdout: sink})
		sink.Close()
	}()
	lines := bufio.NewScanner(output)
	lines.Scan()
	const attempts = `
		true < /proc/$p/environ && echo environment
		true < /proc/$p/task/$p/mem && echo memory
		true < /proc/$p/fd/0 && echo input
		$probe sys openat cwd s:/proc/$p/fd/0 0x200000 0 , dup3 r:0 99 0 , openat cwd s:/proc/self/fd/99 1 0 >/dev/null && echo reopened
		grep -q Name /proc/$p/status && echo status`
	for p, want := range map[string]string{lines.Text(): "status", "$$": "environment memory input reopened status"} {
		var out strings.Builder
		_, err := box.Run(t.Context(), Command{Args: Shell(f.vars + "p=" + p + attempts), Stdout: &out, Stderr: io.Discard})
		if got := strings.Join(strings.Fields(out.String()), " "); err != nil || got != want {
			t.Errorf("process %s: got %q, %v; want %q", p, got, err, want)
		}
	}
	feed.Close()
	lines.Scan()
}

func TestReadsBehaveAsWithoutASandbox(t *testing.T) {
	const script = `exec 2>&1; ws=$PWD; cd $TMPDIR; ln -s loop loop; ln -s $ws/a.txt link; mkfifo p q r
		for path in link link/ loop absent absent/x . $ws/dir/../a.txt /dev/null /proc/self/comm /proc/thread-self/comm; do
			for flags in 0 0x10000 0x20000 0x4000 0x8000; do $probe sys openat cwd s:$path $flags 0 | sed 's/[0-9]\+$/ok/'; done
		done
		cat p & echo late > p; wait
		cat q & : > q; wait
		(exec 3< r; echo silent > p) & (exec 3> r; cat p); wait
		echo gone > f; exec 4< f; rm f; cat /dev/fd/4
		echo piped | cat /dev/stdin; grep -c ' /proc ' /proc/mounts >/dev/null && cat /proc/self/comm`
	f := newFixture(t)
	want, err := f.bare(script)
	f.must(err)
	for _, write := range bothTiers {
		if got, _ := f.run(f.start(Spec{Write: write}), script); got != want {
			t.Errorf("write=%t:\n%s\nwant:\n%s", write, got, want)
		}
	}
}

func TestProxyCarriesLargeTransfersSideBySide(t *testing.T) {
	f := newFixture(t)
	s := f.site(true, "curl")
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	f.write("www/big", string(data))
	f.write("ws/want", string(data))
	// The first download is never read, and must hold up no other.
	_, result := f.succeed(f.start(s.spec), `mkfifo $TMPDIR/stuck; exec 3<> $TMPDIR/stuck; curl -fsS $url/big >&3 & head -c1 <&3 >/dev/null
		seq 4 | xargs -P4 -I{} sh -c "curl -fsS $url/big | cmp - want"; ! curl -fs ${url/made-up/other}/big`)
	if !s.saw("made-up.example.com", true) || len(result.Refused) != 1 || result.Refused[0].Kind != "network" {
		t.Errorf("%+v", result)
	}
}
