package revert

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestGitAppliesPatches(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a\n", "b\n", "}\n", "\n", "c\r\n", "\xe9\n", "-- x\n", "d", "\x00\x00\x00\x00"}
	dir := t.TempDir()
	var all strings.Builder
	before, after := map[string]string{}, map[string]string{}
	for i := range 400 {
		name := fmt.Sprintf([]string{"f%d", "a b%d", "q\"\t\n%d", "é%d"}[i%4], i)
		var from, to string
		for range random.IntN(60) {
			piece := pieces[random.IntN(len(pieces)-min(i%5, 1))]
			switch random.IntN(14) {
			case 0:
				from += piece
			case 1:
				to += piece
			default:
				from, to = from+piece, to+piece
			}
		}
		a, b := side{"100644", from}, side{"100644", to}
		switch i % 7 {
		case 0:
			a, after[name] = side{}, to
		case 1:
			b, before[name] = side{}, from
		default:
			before[name], after[name] = from, to
		}
		all.WriteString(patch(name, a, b))
	}
	for name, text := range before {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	gitApply(t, dir, all.String(), after)
	gitApply(t, dir, all.String(), before, "--reverse")
}

func gitApply(t *testing.T, dir, patch string, want map[string]string, flags ...string) {
	t.Helper()
	git := exec.CommandContext(t.Context(), "git", append([]string{"apply", "--verbose", "--whitespace=nowarn"}, flags...)...)
	git.Dir, git.Stdin, git.Env = dir, strings.NewReader(patch), []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	if out, err := git.CombinedOutput(); err != nil || strings.Contains(string(out), "offset") {
		t.Fatalf("git apply %v: %v\n%s", flags, err, out)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != len(want) {
		t.Errorf("%d files, want %d", len(entries), len(want))
	}
	for name, text := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != text {
			t.Errorf("%q holds %q (%v), want %q", name, got, err, text)
		}
	}
}
