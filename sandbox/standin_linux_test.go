package sandbox

import (
	"os"
	"strings"
	"testing"
)

const dotenv = "PORT=5173\nAPI_KEY=" + token + "\n"

// meanwhile runs a script in a box, and does something outside once that has printed its first line and waits for input.
func (f *fixture) meanwhile(box *Box, script string, outside func()) string {
	f.Helper()
	input, feed, err := os.Pipe()
	f.must(err)
	defer input.Close()
	var out strings.Builder
	watch := writerFunc(func(p []byte) {
		if out.Len() == 0 {
			outside()
			feed.Close()
		}
		out.Write(p)
	})
	_, err = box.Run(f.Context(), Command{Args: Shell(f.vars + script), Write: box.spec.Write, Stdin: input, Stdout: watch})
	f.must(err)
	return out.String()
}

func TestProgramsLoadAStandIn(t *testing.T) {
	f := newFixture(t)
	f.write("ws/.env", "\ufeff"+strings.ReplaceAll(dotenv, "\n", "\r\n"))
	f.write("ws/.npmrc", "registry=https://r.example\n//r.example/:_authToken="+token+"\n")
	for _, write := range bothTiers {
		box := f.start(Spec{Write: write})
		out, result := f.succeed(box, `. ./.env; echo $PORT $API_KEY; cat .npmrc`)
		if strings.Contains(out, token) || !strings.HasPrefix(out, "5173\r cordonplaceholder") || !strings.Contains(out, "registry=https://r.example\n") {
			t.Errorf("write=%t: %q", write, out)
		}
		if len(result.Refused) != 2 || !strings.Contains(result.Refused[0].Reason, "stand-in") {
			t.Errorf("%+v", result)
		}
		if r, err := box.File(t.Context(), FileOp{Tool: "read_file", Path: ".env"}); err != nil || !strings.Contains(r.Text, "API_KEY=cordon") {
			t.Errorf("%+v, %v", r, err)
		}
		f.succeed(f.start(Spec{Write: write, Read: []string{f.ws + "/.env"}}), "grep -q "+token+" .env")
	}
}

func TestASecretThatTheUserSavesStaysHidden(t *testing.T) {
	const script = `exec 3< .env 2>&1; $probe sys openat cwd s:.env 0x200000 0 , dup3 r:0 99 0 , write 1 s:ready 5 , read 0 out:1 1 , \
		openat cwd s:/proc/self/fd/99 0 0 , read r:4 out:99 99; cat - .env .env.local .npmrc <&3`
	for _, write := range bothTiers {
		f := newFixture(t)
		f.write("ws/.env", "PORT=1\n")
		f.write("ws/.npmrc", "fund=false\n")
		out := f.meanwhile(f.start(Spec{Write: write}), script, func() {
			f.write("ws/.env", dotenv)
			f.write("ws/.env.local", dotenv)
			f.write("ws/.npmrc", "_authToken="+token)
			f.prepare("cp .env new; mv new .env")
		})
		if strings.Contains(out, token) || strings.Count(out, "PORT=5173") != 2 {
			t.Errorf("write=%t:\n%s", write, out)
		}
	}
}

func TestASecretOfTheRunsMakingIsHiddenOnceTheUserFillsItIn(t *testing.T) {
	f := newFixture(t)
	box := f.start(Spec{Write: true})
	f.succeed(box, "echo API_KEY=changeme > .env")
	f.succeed(box, "echo PORT=1 >> .env; sed -i s/1/2/ .env; grep changeme .env")
	f.write("ws/.env", dotenv)
	if out, _ := f.run(box, "cat .env; echo > .env"); strings.Contains(out, token) || !strings.Contains(out, "PORT=5173") {
		t.Error(out)
	}
	f.prepare("grep -q " + token + " .env")
}

func TestNoStandInReplacesASecret(t *testing.T) {
	f := newFixture(t)
	f.write("home/.gitconfig", "[user]\nname=A\nemail=a@example.com\n")
	f.write("ws/tracked.env", "API_KEY=committed-value\n")
	f.prepare("rm -r .git; git init -q; git add -A; git commit -qm one")
	f.write("ws/.env", dotenv)
	f.write("ws/odd [dir]/.env", dotenv)
	box := f.start(Spec{Write: true})
	f.succeed(box, `grep committed-value tracked.env; touch new; git add -A; git commit -qm two
		echo b > a.txt; touch other; git stash -uq; git stash pop -q; git clean -fdq -e 'odd*'`)
	f.write("ws/tracked.env", dotenv)
	before := f.snapshot("ws/.env", "ws/tracked.env")
	for _, script := range []string{
		"sed -i s/5173/1/ .env", "cat .env > copy && mv copy .env", "git add -f .env", "git add tracked.env", "git commit -qam three",
		"git hash-object -w --stdin < tracked.env",
	} {
		if out, result := f.run(box, script); result.ExitCode == 0 || len(result.Refused) == 0 || strings.Contains(out, token) {
			t.Errorf("%s: %+v\n%s", script, result, out)
		}
	}
	objects, err := f.bare("git cat-file --batch-all-objects --batch")
	if f.must(err); f.snapshot("ws/.env", "ws/tracked.env") != before || strings.Contains(objects, "PORT=") || !strings.Contains(objects, "\ntwo\n") {
		t.Errorf("a secret changed, or was committed in some form:\n%q", objects)
	}
}
