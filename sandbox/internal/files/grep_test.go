package files

import (
	"fmt"
	"go/build"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestGrepAgreesWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"foo", "FOO", "bar", "k", "\u212A", "é", "É", " ", "12", "\xff"}
	lines, text := make([]string, 30000), []byte(bom)
	for i := range lines {
		for range rng.IntN(6) {
			lines[i] += pieces[rng.IntN(len(pieces))]
		}
		text = append(text, lines[i]+[]string{"\n", "\r\n"}[i%2]...)
	}
	d := newFolder(t, "f", string(text))
	for _, pattern := range []string{"foobar", "^foo$", "^$", "(?i)fooé", "(?i)kk", "foo12|bar ", "(bar){0,2}12k", `\d+k`, "(foo|.)k$", "FOO(?i:BAR)", "k\uFFFD", `[^o]\s`, `[A-Z]{4}\d`, `(\d\d\s){2}`, `\d{0,3}[a-f]`} {
		var want strings.Builder
		re := regexp.MustCompile(pattern)
		for i, line := range lines {
			if re.MatchString(line) {
				fmt.Fprintf(&want, "f:%d:%s\n", i+1, valid(line))
			}
		}
		d.gives(t, op{Tool: "grep", Pattern: pattern, MaxBytes: 1 << 22}, want.String())
	}
}

func TestGrepLongLine(t *testing.T) {
	d := newFolder(t, "f", "a\n"+strings.Repeat("x", 1<<20)+"needle\nneedle")
	d.says(t, op{Tool: "grep", Pattern: "needle", Path: "f"}, false, "xneedle [line cut to bytes 1048477-1048582 of 1048582]\nf:3:needle\n")
}

func TestGrepReadsToTheEnd(t *testing.T) {
	for _, size := range []int{7, scanBuffer - 1, scanBuffer, scanBuffer + 1, 2 * scanBuffer} {
		d := newFolder(t, "f", strings.Repeat("\n", size-6)+"needle")
		d.gives(t, op{Tool: "grep", Pattern: "needle"}, fmt.Sprintf("f:%d:needle\n", size-5))
	}
}

func TestGrepKeepsOrderAcrossBatches(t *testing.T) {
	var files []string
	var want strings.Builder
	for i := range 2 * batchesAhead {
		// The same name in each folder, between files of the folder above.
		for _, name := range []string{"%02d.txt", "%02d/f"} {
			name = fmt.Sprintf(name, i)
			files = append(files, name, "in "+name)
			fmt.Fprintf(&want, "%s:1:in %[1]s\n", name)
		}
	}
	for i := range 2*batchFiles + 1 {
		name := fmt.Sprintf("many/%02d", i)
		files = append(files, name, "in "+name)
		fmt.Fprintf(&want, "%s:1:in %[1]s\n", name)
	}
	newFolder(t, files...).gives(t, op{Tool: "grep", Pattern: "in"}, want.String())
}

// BenchmarkGrep searches Go's source tree, and reports its time as a multiple of ripgrep's.
func BenchmarkGrep(b *testing.B) {
	root, err := filepath.EvalSymlinks(filepath.Join(build.Default.GOROOT, "src"))
	must(b, err)
	for name, pattern := range map[string]string{
		"literal": "ErrUnexpectedEOF", "folded": "(?i)deadline exceeded", "either": "Setrlimit|Getpgid", "regexp": `func \w+Context\(`, "classes": `[A-Z]{12}[0-9]{4}`,
	} {
		b.Run(name, func(b *testing.B) {
			var theirs time.Duration
			for b.Loop() {
				if res := folder(root).do(b, op{Tool: "grep", Pattern: pattern, MaxBytes: 1 << 24}); res.Failed {
					b.Fatal(res.Text)
				}
				b.StopTimer()
				start := time.Now()
				if _, err := exec.CommandContext(b.Context(), "rg", "-n", "--hidden", "--binary", pattern, root).Output(); err != nil {
					b.Skip("ripgrep:", err)
				}
				theirs += time.Since(start)
				b.StartTimer()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(theirs), "×ripgrep")
		})
	}
}
