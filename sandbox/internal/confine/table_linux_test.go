package confine

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// kernelCalls reads an architecture's calls from the source of golang.org/x/sys.
func kernelCalls(t *testing.T, arch string) map[string]int {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(strings.TrimSpace(string(dir)) + "/zsysnum_linux_" + arch + ".go")
	if err != nil {
		t.Fatal(err)
	}
	calls := map[string]int{}
	for _, m := range regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(source), -1) {
		calls[strings.ToLower(m[1])], _ = strconv.Atoi(m[2])
	}
	delete(calls, "arch_specific_syscall") // the start of a range, not a call
	if len(calls) < 300 {
		t.Fatalf("found only %d calls", len(calls))
	}
	return calls
}

func TestEveryCallHasADecision(t *testing.T) {
	decided := decisions()
	for _, arch := range []string{"amd64", "arm64"} {
		names := callNames(arch)
		for name, number := range kernelCalls(t, arch) {
			if number >= len(names) || names[number] != name {
				t.Errorf("numbers.txt lacks %s, which is %d on %s", name, number, arch)
			}
			if _, ok := decided[name]; !ok {
				t.Errorf("%s has no decision", name)
			}
		}
	}
}

func TestTheTableSaysWhatTheFilterDoes(t *testing.T) {
	special, seen := exceptions(FilterOptions{}), map[string]bool{}
	for _, row := range table {
		for word := range strings.FieldsSeq(row.calls) {
			name, starred := strings.CutSuffix(word, "*")
			if _, has := special[name]; has != starred {
				t.Errorf("%s: the star and the exceptions disagree", name)
			}
			if seen[name] || !slices.Contains(callNames("amd64"), name) {
				t.Errorf("%s is listed twice, or is no system call", name)
			}
			seen[name] = true
		}
	}
}
