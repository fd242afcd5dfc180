package tool

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cordon/cordon/sandbox"
)

func TestLongOutputKeepsBothEndsInBoundedMemory(t *testing.T) {
	const limit = 1024
	output := NewOutput(limit)
	for i := range 100_000 {
		_, _ = fmt.Fprintf(output, "línea %d\n", i)
	}
	if held := cap(output.head) + cap(output.tail); held > 8*limit {
		t.Errorf("holds %d bytes", held)
	}
	got := Report(output, sandbox.Result{ExitCode: 3}, nil)
	if len(got) > limit || !strings.HasPrefix(got, "línea 0\n") || !strings.HasSuffix(got, "línea 99999\n[exit code 3]") || !strings.Contains(got, "For the rest") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
}

func TestReportFitsAtEverySize(t *testing.T) {
	const limit = 1024
	crowded := sandbox.Result{Changed: strings.Fields(strings.Repeat(strings.Repeat("p", 90)+" ", 500))}
	for size := range 3 * limit {
		for _, result := range []sandbox.Result{{}, crowded} {
			output := NewOutput(limit)
			_, _ = output.Write([]byte(strings.Repeat("世", limit)[:size]))
			if got := Report(output, result, nil); len(got) > limit || !utf8.ValidString(got) || !strings.HasSuffix(got, "[exit code 0]") {
				t.Fatalf("size %d gave %d bytes: %q", size, len(got), got)
			}
		}
	}
}

func TestReportNamesBinaryOutputRefusalsAndChanges(t *testing.T) {
	output := NewOutput(4096)
	_, _ = output.Write([]byte("\x7fELF\x00\x01"))
	got := Report(output, sandbox.Result{
		Changed: []string{"a\nb"}, Refused: []sandbox.Refusal{{Op: "open", Target: ".git/config", Reason: "protected"}},
	}, nil)
	for _, want := range []string{"[Binary output, 6 bytes", `[changed: "a\nb"]`, `refused open ".git/config": protected`} {
		if !strings.Contains(got, want) || strings.Contains(got, "ELF") {
			t.Errorf("want %q in %q", want, got)
		}
	}
}
