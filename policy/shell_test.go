package policy_test

import (
	"os"
	"strings"
	"testing"

	"github.com/cordon/cordon/policy"
)

// samples reads one command a line; ⏎ stands for a line break within a command.
func samples(t *testing.T, class policy.Class) (commands []string) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + class.String() + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		commands = append(commands, strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n"))
	}
	if len(commands) < 100 {
		t.Fatalf("only %d %s samples", len(commands), class)
	}
	return commands
}

func TestClassify(t *testing.T) {
	for _, want := range []policy.Class{policy.Read, policy.Write, policy.Unknown} {
		for _, command := range samples(t, want) {
			if got := policy.Classify(command); got != want {
				t.Errorf("%q is %v, want %v", command, got, want)
			}
		}
	}
}

// Every prefix of every sample is also a test that half a command cannot crash the classifier.
func TestNothingHidesAWriteBeforeIt(t *testing.T) {
	for _, class := range []policy.Class{policy.Read, policy.Write, policy.Unknown} {
		for _, command := range samples(t, class) {
			for n := range len(command) + 1 {
				if text := "rm a\n" + command[:n]; policy.Classify(text) == policy.Read {
					t.Errorf("%q is read", text)
				}
			}
		}
	}
}

func TestClassifyBounds(t *testing.T) {
	for name, command := range map[string]string{
		"long":          "echo " + strings.Repeat("a", 1<<20),
		"substitutions": strings.Repeat("echo $(", 10000) + "ls" + strings.Repeat(")", 10000),
		"parentheses":   strings.Repeat("(", 128<<10),
		"wrappers":      strings.Repeat("env ", 10000) + "ls",
	} {
		if got := policy.Classify(command); got != policy.Unknown {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if got := policy.Classify(strings.Repeat("ls && ", 500) + "ls"); got != policy.Read {
		t.Errorf("a long chain is %v", got)
	}
}
