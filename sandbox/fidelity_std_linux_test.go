package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"testing"
)

// deliberate names the standard library's tests that fail only behind the gate, with the reason.
var deliberate = map[string]string{
	"TestChdirAndGetwd": "it opens / and /tmp, which are closed",
	"TestEvalSymlinks":  "it opens a working directory that is closed",
}

var verdictLine = regexp.MustCompile(`(?m)^--- (PASS|FAIL|SKIP): (\S+)`)

func verdicts(out string) map[string]string {
	all := map[string]string{}
	for _, match := range verdictLine.FindAllStringSubmatch(out, -1) {
		all[match[2]] = match[1]
	}
	return all
}

func TestStandardLibraryBehindGate(t *testing.T) {
	FirstPassOnly(t, "it takes minutes, and TestGateAgreesWithKernel runs everywhere")
	if testing.Short() {
		t.Skip("it builds three test programs")
	}
	built := t.TempDir()
	// The build comes before the fixture, whose home folder has no build cache.
	(&fixture{T: t}).prepare(fmt.Sprintf("go test -c -o '%s/' os io/fs path/filepath", built))
	f := newFixture(t)
	box := f.start(Spec{Write: true, Read: []string{built}})
	for _, pkg := range []string{"os", "io/fs", "path/filepath"} {
		// TestRootMulti* are left out for their thousands of cases, and TestExecutableDeleted for its cold build.
		script := fmt.Sprintf(`export TMPDIR=$(mktemp -d "$PWD/XXX"); cd "$(go env GOROOT)/src/%s" &&
			"$probe" powerless '%s/%s.test' -test.short -test.v -test.skip '^TestRootMulti|^TestExecutableDeleted'`, pkg, built, path.Base(pkg))
		bare, _ := f.bare(script) // a test may fail on both sides
		gated, result := f.run(box, script)
		want, got := verdicts(bare), verdicts(gated)
		if result.Limit != "" || len(got) < len(want) {
			t.Fatalf("%s ended early, with status %d and limit %q, after:\n%s", pkg, result.ExitCode, result.Limit, gated[max(0, len(gated)-4000):])
		}
		if len(want) < 10 {
			t.Fatalf("%s did not run:\n%s", pkg, bare)
		}
		for name := range want {
			if got[name] != want[name] && deliberate[name] == "" {
				t.Errorf("%s %s: %q gated, %q bare", pkg, name, got[name], want[name])
			}
		}
	}
}
