package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
	"github.com/cordon/cordon/traces"
)

const fileToken = "tok-Zq81xWv47Lm20pRs"

func (b *bench) expectHidden(texts ...string) {
	b.Helper()
	trace, err := os.ReadFile(b.traceFiles()[0])
	must(b.T, err)
	for _, text := range texts {
		if all := fmt.Sprint(b.requests, string(trace)); strings.Contains(all, text) {
			b.Errorf("%q got out", text)
		}
	}
}

func TestValuesAreLearnedAndNeverForgotten(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		sh("printf 'KEY=%s%s\\n' made-in- the-run-42 > new.env; cat new.env; cp new.env copy"),
		sh("rm new.env"), sh("cat copy"),
	), echo}})
	b.Mode = policy.ModeAuto
	contains(t, b.run(traces.Done).Answer, "KEY=[masked secret]", "|", "|KEY=[masked secret]")
	b.expectHidden("made-in-the-run-42")
}

func TestCutsLeaveNoPartOfASecret(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		use("read_file", "path", "wide"), use("grep", "pattern", "needle"), sh("cat wide"),
	), echo}})
	b.Limits.Command.Output = 4000
	b.write(".env", "TOKEN="+fileToken+"\n")
	b.write("wide", strings.Repeat("x", 3988)+fileToken+"\n"+"begin "+fileToken+strings.Repeat("y", 88)+"needle"+strings.Repeat("y", 500)+"\n")
	contains(t, b.run(traces.Done).Answer, "x[masked secret]", "|", "[masked secret]y", "|", "x[masked secret]", "--max-output")
	b.expectHidden(fileToken[:10], fileToken[10:])
}

func TestAMaskIsNotWrittenBack(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		use("write_file", "path", "config", "content", "b [masked secret]\n"),
		use("edit_file", "path", "config", "old", "a ", "new", "[masked secret] "),
		sh("echo '[masked secret]' > config"),
		use("edit_file", "path", "config", "old", "a [masked secret]", "new", "b [masked secret]"),
		use("edit_file", "path", "config", "old", "a ", "new", "c "),
	), echo}})
	b.Mode = policy.ModeAuto
	b.write(".env", "TOKEN="+fileToken+"\n")
	b.write("config", "a "+fileToken+"\n")
	if answer := b.run(traces.Done).Answer; strings.Count(answer, "stands for a secret value") != 4 {
		t.Errorf("want four explanations in %s", answer)
	}
	b.expectFile("config", "c "+fileToken+"\n")
	b.expectHidden(fileToken)
}

func TestATokenInGitsConfigurationIsMasked(t *testing.T) {
	b := newBench(t, plays{"main": {calls(use("read_file", "path", ".git/config"), sh("grep url .git/config")), echo}})
	must(t, os.Mkdir(filepath.Join(b.Project.Root, ".git"), 0o700))
	b.write(".git/HEAD", "ref: refs/heads/main\n")
	b.write(".git/config", "[remote \"origin\"]\n\turl = https://me:"+fileToken+"@example.com/r\n")
	contains(t, b.run(traces.Done).Answer, "me:[masked secret]@", "|", "me:[masked secret]@")
	b.expectHidden(fileToken)
}
