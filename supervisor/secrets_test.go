package supervisor_test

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

// knownFormat is in no secret file. It is in parts so that no scanner takes it for a leak.
const knownFormat = "gh" + "p_" + "R8cTq2LmZ47vXb91KdPw" + "H5sYe30NfGu6JaVo"

func TestATokenIsMaskedByItsFormatThroughCuts(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		use("read_file", "path", "wide"), use("grep", "pattern", "needle"), sh("cat wide"),
		use("edit_file", "path", "hint", "old", "first\nsecond", "new", "x"),
	), echo}})
	b.Mode, b.Limits.Command.Output = policy.ModeAuto, 4000
	b.write("wide", strings.Repeat("x", 3975)+" "+knownFormat+"\nbegin "+knownFormat+strings.Repeat(" y", 38)+"needle"+strings.Repeat(" y", 500)+"\n")
	b.write("hint", "first\n"+strings.Repeat("x", 275)+" "+knownFormat+"\n")
	contains(t, b.run(traces.Done).Answer, "x [masked secret]…", "|", ":[masked secret] y", "|", "x [masked secret]", "|", `x [masked secret]"`)
	b.expectHidden(knownFormat[4:14], knownFormat[30:])
}

func TestAMaskCannotComeBackThroughTheScratchFolder(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		sh("cat config"), sh(`echo 'b [masked secret]' > "$TMPDIR/new"`), sh(`cp "$TMPDIR/new" config`),
		use("write_file", "path", "config", "content", "b [masked OLD_KEY]\n"),
	), echo}})
	b.Mode = policy.ModeAuto
	b.write("config", "a "+knownFormat+"\n")
	contains(t, b.run(traces.Done).Answer, "a [masked secret]", "|", "stands for a secret value", "|", "|", "stands for a secret value")
	b.expectFile("config", "a "+knownFormat+"\n")
}

func TestOnlyCredentialsAreMasked(t *testing.T) {
	b := newBench(t, plays{"main": {calls(
		use("grep", "pattern", "."), sh("cat .npmrc .env-prod web/.npmrc prod.tfvars"),
	), echo}})
	must(t, os.Mkdir(filepath.Join(b.Project.Root, "web"), 0o700))
	b.write(".env", "DB_NAME=acme_shop\rDB_PASSWORD=postgres\r")
	b.write("terraform.tfstate", `{"resources": [{"type": "aws_instance", "name": "web_server"}]}`)
	b.write("acme_shop.txt", "postgresql://postgres:postgres@db/acme_shop aws_instance.web_server\n")
	b.write(".npmrc", "//example.com/:_authToken=npm-Zq81xWv47\n")
	b.write(".env-prod", "PASSWORD={Lm20pRs93\n")
	b.write("web/.npmrc", "//example.com/:_authToken=${NPM_TOKEN}\n")
	b.write("prod.tfvars", "size = \"large\"\ndb_password = \"Kd73nQx05\"\n")
	contains(t, b.run(traces.Done).Answer, "acme_shop.txt:1:postgresql://postgres:[masked secret]@db/acme_shop aws_instance.web_server",
		"|", "${NPM_TOKEN}", "large")
	b.expectHidden("Zq81xWv47", "Lm20pRs93", "Kd73nQx05")
}
