package sandbox

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var fidelitySeeds = flag.Int("fidelity.seeds", 60, "how many games of random file calls to play")

func TestGateAgreesWithKernel(t *testing.T) {
	f := newFixture(t)
	script := fmt.Sprintf(`mkdir $side && cd $side && "$probe" powerless "$probe" play 0 %d`, *fidelitySeeds)
	bare, err := f.bare("side=bare; " + script)
	if err != nil {
		t.Fatalf("%v\n%s", err, bare[max(0, len(bare)-2000):])
	}
	gated, _ := f.succeed(f.start(Spec{Write: true}), "side=gate; "+script)
	want, got := strings.Split(bare, "seed "), strings.Split(gated, "seed ")
	if len(want) != *fidelitySeeds+1 || len(got) != len(want) {
		t.Fatalf("%d games bare and %d gated, want %d", len(want)-1, len(got)-1, *fidelitySeeds)
	}
	for i := range want {
		kernel, gate := strings.Split(want[i]+"(end)", "\n"), strings.Split(got[i]+"(end)", "\n")
		for n := range min(len(kernel), len(gate)) {
			if kernel[n] == gate[n] || otherOfTwoFaults(kernel[n], gate[n]) {
				continue
			}
			// Odd seeds close folders, and the gate refuses what it cannot inspect. The trees part there.
			if closesFolders := (i-1)%2 == 1; !closesFolders || !needsInspection.MatchString(gate[n]) {
				t.Errorf("seed %s, step %d:\nbare:  %s\ngated: %s", kernel[0], n, kernel[n], gate[n])
			}
			break
		}
	}
}

// needsInspection matches the refusal of a call that may move a folder or change a hard-linked file.
var needsInspection = regexp.MustCompile(`^(rename|open|creat|truncate|\w*(chmod|chown|utime|xattr)).* = EACCES$|^rename.* = EXDEV$`)

// otherOfTwoFaults reports whether a call fails on both sides, and the gate names an overlong name first.
func otherOfTwoFaults(kernel, gate string) bool {
	twoFaults := strings.HasPrefix(gate, "rename") && strings.Contains(kernel, " = E") || strings.HasSuffix(kernel, "= EISDIR")
	return twoFaults && strings.HasSuffix(gate, "= ENAMETOOLONG")
}
